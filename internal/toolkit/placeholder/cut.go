package placeholder

import (
	"slices"
	"strings"
)

// Cut is strings.Cut on the fixed text, so no value can move the cut.
func (t Template) Cut(separator string) (before, after Template, found bool) {
	for i, text := range t.texts {
		if left, right, ok := strings.Cut(text, separator); ok {
			before = Template{slices.Concat(t.texts[:i], []string{left}), t.names[:i]}
			return before, Template{slices.Concat([]string{right}, t.texts[i+1:]), t.names[i:]}, true
		}
	}
	return t, Template{texts: []string{""}}, false
}

// Fixed is the text without its placeholders.
func (t Template) Fixed() string { return strings.Join(t.texts, "") }
