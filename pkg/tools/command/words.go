package command

import (
	"errors"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// commandLine is a program and its words.
type commandLine []placeholder.Template

func parseCommandLine(parser placeholder.Parser, words []string) (commandLine, error) {
	line := make(commandLine, len(words))
	for i, word := range words {
		var err error
		if line[i], err = parser.Parse(word); err != nil {
			return nil, err
		}
	}
	switch {
	case len(line) > 0 && len(line[0].Names()) > 0:
		return nil, errors.New("the program's name cannot hold a placeholder, which would let a call run any program")
	case len(line) == 0 || line[0].Prefix() == "":
		return nil, errors.New("the command needs a program as its first word")
	}
	return line, nil
}

func (line commandLine) expand(values placeholder.Values) ([]string, error) {
	words := make([]string, 0, len(line))
	optionsEnded := false
	for _, template := range line {
		word, present, err := fill(template, values)
		switch {
		case err != nil:
			return nil, err
		case !present:
			continue
		case len(template.Names()) == 0:
			optionsEnded = optionsEnded || word == "--"
		case optionsEnded, template.Prefix() != "", !strings.HasPrefix(word, "-"):
		case placeholder.IsSecret(template.Names()[0]):
			return nil, protocol.Errorf(protocol.KindFailed,
				"the secret %s starts with a dash, which the program would take for an option: pass it in env, or as --name=VALUE", template.SecretNames()[0])
		default:
			return nil, protocol.Errorf(protocol.KindInvalidArgs,
				"%s: cannot start with a dash, which the program would take for an option", template.Names()[0])
		}
		words = append(words, word)
	}
	return words, nil
}

// fill expands a word or a variable, which is not present if an argument that it names is absent.
func fill(template placeholder.Template, values placeholder.Values) (text string, present bool, err error) {
	text, err = template.Expand(values, withoutNUL)
	if placeholder.IsAbsent(err) {
		return "", false, nil
	}
	return text, err == nil, err
}

func withoutNUL(value placeholder.Value) (string, error) {
	if strings.ContainsRune(value.Text, 0) {
		return "", protocol.Errorf(protocol.KindInvalidArgs, "%s: cannot hold a NUL character", value.Name)
	}
	return value.Text, nil
}
