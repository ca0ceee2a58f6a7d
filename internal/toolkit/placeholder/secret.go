package placeholder

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	secretPrefix = "secret."
	// keptSecretPrefix starts a secret's name in a Template. It is under "call.", so that no argument has it.
	keptSecretPrefix = callPrefix + secretPrefix
)

// Parser reads templates.
type Parser struct {
	// Secrets makes {{secret.NAME}} a secret of the call's scope. Otherwise it names an argument.
	Secrets bool
}

// Parse is the package's Parse, with p's meaning for {{secret.NAME}}.
func (p Parser) Parse(text string) (Template, error) {
	t, err := Parse(text)
	if err != nil || !p.Secrets {
		return t, err
	}
	for i, name := range t.names {
		if own, ok := strings.CutPrefix(name, secretPrefix); ok {
			if err := secrets.CheckName(own); err != nil {
				return Template{}, err
			}
			t.names[i] = keptSecretPrefix + own
		}
	}
	return t, nil
}

var secretPattern = regexp.MustCompile(`\{\{ *secret\.([\pL\pM\pN_.-]*) *\}\}`)

// ParseSecrets reads a text in which {{secret.NAME}} is the only placeholder, and all other braces are text.
func ParseSecrets(text string) (Template, error) {
	t := Template{texts: secretPattern.Split(text, -1)}
	for _, match := range secretPattern.FindAllStringSubmatch(text, -1) {
		if err := secrets.CheckName(match[1]); err != nil {
			return Template{}, err
		}
		t.names = append(t.names, keptSecretPrefix+match[1])
	}
	return t, nil
}

// NamesSecret reports whether any of the template's placeholders is a secret.
func (t Template) NamesSecret() bool { return slices.ContainsFunc(t.names, IsSecret) }

// SecretNames lists the secrets that the template needs.
func (t Template) SecretNames() (names []string) {
	for _, name := range t.names {
		if own, ok := strings.CutPrefix(name, keptSecretPrefix); ok {
			names = append(names, own)
		}
	}
	return names
}

// IsSecret reports whether one of a Template's Names is a secret's.
func IsSecret(name string) bool { return strings.HasPrefix(name, keptSecretPrefix) }

// WithSecrets also offers secrets. Expand returns the error of get as it is.
func (v Values) WithSecrets(get func(name string) (string, error)) Values {
	v.secret = get
	return v
}

// expandSecret does not blame the arguments if the secret does not fit its place, as a model could not mend that.
func (v Values) expandSecret(name string, escape Escape) (string, error) {
	if v.secret == nil {
		return "", errors.New("no secret can be used here")
	}
	text, err := v.secret(strings.TrimPrefix(name, keptSecretPrefix))
	if err != nil {
		return "", err
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	if text, err = escape(Value{Name: strings.TrimPrefix(name, callPrefix), Text: text, JSON: quoted}); err != nil {
		return "", &protocol.Error{Kind: protocol.KindFailed, Message: err.Error(), NoEffect: true}
	}
	return text, nil
}
