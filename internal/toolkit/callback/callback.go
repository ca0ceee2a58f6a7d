// Package callback makes and reads the tokens with which a call is called back.
//
// A token is tpcb_SECRET_tpcb.KEY. The secret is marked at both ends, so that Hide finds it without
// knowing it, even in a text that was cut in the middle of it.
package callback

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const mark = "tpcb"

var secret = regexp.MustCompile(mark + `_[A-Z2-7]+(_` + mark + `)?|[A-Z2-7]+_` + mark)

// NewToken returns a token for one try of a call. It needs no escaping in a URL, JSON or a shell.
func NewToken(key protocol.Key) string {
	return mark + "_" + rand.Text() + "_" + mark + "." + string(key)
}

// Key returns the key of the call that a token claims to be for.
func Key(token string) (protocol.Key, bool) {
	_, text, _ := strings.Cut(token, ".")
	key, err := protocol.ParseKey(text)
	return key, err == nil
}

// Hash is what is stored in a token's place.
func Hash(token string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(token))) }

// Hide replaces the secret of each token in a text. JSON stays valid.
func Hide(text string) string {
	if !strings.Contains(text, mark) {
		return text
	}
	return secret.ReplaceAllLiteralString(text, "[hidden]")
}
