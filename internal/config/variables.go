package config

import (
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
)

var variablePattern = regexp.MustCompile(`\$?\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// expand replaces each ${NAME} in a scalar with its quoted value, and $${NAME} with ${NAME}.
// It works on parsed values, so a variable cannot change the file's structure.
func (n node) expand(quote func(string) string) (text string, ok bool) {
	if n.file.noVariables {
		return n.yaml.Value, true
	}
	ok = n.file.clean(func() {
		text = variablePattern.ReplaceAllStringFunc(n.yaml.Value, func(match string) string {
			if match[1] == '$' {
				return match[1:]
			}
			return quote(n.variable(match[2:len(match)-1], match))
		})
	})
	return text, ok
}

// variable returns the value of an environment variable, which must be set.
func (n node) variable(name, written string) string {
	value, isSet := os.LookupEnv(name)
	if !isSet {
		n.fail("the environment variable %s is not set: set it, add it to .env, or write $%s to keep the text", name, written)
	}
	return value
}

// variables returns the values of the variables within n, any of which may be a secret.
func (n node) variables() (values []string) {
	for _, match := range anyVariable.FindAllString(n.yaml.Value, -1) {
		if parts := environmentVariable.FindStringSubmatch(match); parts != nil {
			values = append(values, os.Getenv(parts[1]))
		}
	}
	for _, child := range n.yaml.Content {
		values = append(values, n.child(child, n.place).variables()...)
	}
	return values
}

// template reads text with placeholders. It is taken as typed, be it 007, no or null, and
// braces in a variable's value stay text.
func template(n node) string {
	source := templateSource(n)
	if _, err := (placeholder.Parser{Secrets: n.file.hasSecrets}).Parse(source); err != nil {
		n.fail("%v", err)
	}
	return source
}

// templateSource is template, but leaves the placeholders unchecked.
func templateSource(n node) string {
	if n.yaml.Kind != yaml.ScalarNode {
		n.expected("text")
		return ""
	}
	source, _ := n.expand(placeholder.Quote)
	return source
}
