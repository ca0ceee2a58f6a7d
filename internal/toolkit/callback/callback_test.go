package callback

import (
	"strings"
	"testing"
)

func TestHideLeavesNothingOfASecretWhereverTheTextIsCut(t *testing.T) {
	token := NewToken("r.0.0")
	for i := range token {
		for _, part := range []string{token[:i], token[i:]} {
			if hidden := Hide(part); strings.ContainsAny(hidden, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") {
				t.Errorf("%s became %s", part, hidden)
			}
		}
	}
}
