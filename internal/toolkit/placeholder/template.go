// Package placeholder fills {{name}}, {{call.run}}, {{call.thread}}, {{call.scope}}, {{call.meta.KEY}} and {{secret.NAME}} in a text from a call.
//
// Double braces around anything but a name, such as {{.Id}}, are plain text, and {{"text"}}
// stands for the quoted text. What a value holds is never read as a placeholder.
package placeholder

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	callPrefix = "call."
	runName    = "call.run"
	threadName = "call.thread"
	scopeName  = "call.scope"
	metaPrefix = "call.meta."
)

var pattern = regexp.MustCompile(`\{\{ *([\pL_][\pL\pM\pN_.-]*|"(?:[^"\\]|\\.)*") *\}\}`)

// Template is a parsed text. It is safe for concurrent use.
type Template struct {
	// texts surround names, so there is one more of them.
	texts, names []string
}

// Parse reads a template. Its errors quote a name at most, as the text may hold a secret.
func Parse(text string) (Template, error) {
	var (
		t       Template
		literal strings.Builder
		end     int
	)
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		literal.WriteString(text[end:match[0]])
		end = match[1]
		inner := text[match[2]:match[3]]
		if quoted, err := strconv.Unquote(inner); err == nil {
			literal.WriteString(quoted)
			continue
		}
		if err := checkName(inner); err != nil {
			return Template{}, err
		}
		t.texts, t.names = append(t.texts, literal.String()), append(t.names, inner)
		literal.Reset()
	}
	t.texts = append(t.texts, literal.String()+text[end:])
	return t, nil
}

func checkName(name string) error {
	switch {
	case name[0] == '"':
		return fmt.Errorf("the text quoted in %s has a line break or a bad escape: write \\n or \\\\", `{{"..."}}`)
	case isArgument(name), name == runName, name == threadName, name == scopeName, name == callbackName, strings.HasPrefix(name, metaPrefix) && name != metaPrefix:
		return nil
	}
	return &unknownError{name: name, offered: "{{call.callback}}, " + offeredToKeys}
}

const offeredToKeys = "{{call.run}}, {{call.thread}}, {{call.scope}} and {{call.meta.KEY}}"

// unknownError is about a name under "call." that no call offers.
type unknownError struct{ name, offered string }

func (e *unknownError) Error() string {
	return fmt.Sprintf("{{%.80s}} is not known: a call offers %s", e.name, e.offered)
}

func isArgument(name string) bool { return !strings.HasPrefix(name, callPrefix) }

// Quote returns template source that stands for exactly text.
func Quote(text string) string { return "{{" + strconv.Quote(text) + "}}" }

// Names lists the placeholders in order, repeats included.
func (t Template) Names() []string { return t.names }

// NameRun reports whether any of the templates names the call's run or thread.
func NameRun(templates ...Template) bool {
	return slices.ContainsFunc(templates, func(t Template) bool {
		return slices.Contains(t.names, runName) || slices.Contains(t.names, threadName)
	})
}

// Prefix is the fixed text before the first placeholder, or all of it if there is none.
func (t Template) Prefix() string { return t.texts[0] }

// An Escape writes a value for the place where it lands, or refuses it.
type Escape func(Value) (string, error)

// Plain writes a value as its text.
func Plain(value Value) (string, error) { return value.Text, nil }

// Expand fills in the template. If the call lacks a value, the error is a *MissingError.
func (t Template) Expand(values Values, escape Escape) (string, error) {
	var out strings.Builder
	for i, name := range t.names {
		text, err := values.expand(name, escape)
		if err != nil {
			return "", err
		}
		out.WriteString(t.texts[i])
		out.WriteString(text)
	}
	out.WriteString(t.texts[len(t.names)])
	return out.String(), nil
}
