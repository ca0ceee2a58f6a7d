package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxMistakesShown = 20

// file gathers the mistakes in a config file, so that one load reports them all.
type file struct {
	path string
	// dir is the absolute folder where relative paths start.
	dir      string
	mistakes []mistake
	// toolLines says where each tool is declared.
	toolLines map[string]int
	// noVariables leaves ${NAME} as text, in settings that come from a server.
	noVariables bool
	// hasSecrets makes {{secret.NAME}} a secret. Otherwise it names an argument.
	hasSecrets bool
}

type mistake struct {
	line int
	text string
}

// fail records a mistake at n. Callers quote only what the file says, never an expanded value.
func (n node) fail(format string, a ...any) {
	text := fmt.Sprintf(format, a...)
	if n.place != "" {
		text = n.place + ": " + text
	}
	n.file.mistakes = append(n.file.mistakes, mistake{n.yaml.Line, text})
}

// clean runs read, and reports whether it found no mistake.
func (f *file) clean(read func()) bool {
	before := len(f.mistakes)
	read()
	return len(f.mistakes) == before
}

func (f *file) err() error {
	slices.SortStableFunc(f.mistakes, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, m := range f.mistakes[:min(len(f.mistakes), maxMistakesShown)] {
		errs = append(errs, fmt.Errorf("%s:%d: %s", f.path, m.line, m.text))
	}
	if more := len(f.mistakes) - len(errs); more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more", f.path, more))
	}
	return errors.Join(errs...)
}

// suggest names the choice that was probably meant, or else all of them.
func suggest(typed string, choices []string) string {
	typed = strings.ToLower(fmt.Sprintf("%.64s", typed))
	distance := func(choice string) int { return levenshtein.ComputeDistance(typed, strings.ToLower(choice)) }
	nearest := slices.MinFunc(choices, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(choices, ", ")
}
