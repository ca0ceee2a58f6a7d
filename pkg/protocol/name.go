package protocol

import (
	"crypto/rand"
	"fmt"
	"strings"
)

// CheckName reports whether name can be that of a run, thread, pool or tool: 1 to 64 of
// A-Z, a-z, 0-9, _ and -. Names become parts of subjects. The error calls the name what.
func CheckName(what, name string) error {
	if name == "" || len(name) > 64 || strings.ContainsFunc(name, notInName) {
		return fmt.Errorf("%s %.80q is not valid: use 1 to 64 letters, digits, _ or -", what, name)
	}
	return nil
}

func notInName(r rune) bool {
	inName := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
	return !inName
}

// NewID returns a random valid name of 14 characters (70 bits).
func NewID() string {
	const alphabet = "abcdefghijklmnopqrstuvwxyz234567"
	var id [14]byte
	_, _ = rand.Read(id[:]) // it never fails
	for i, random := range id {
		id[i] = alphabet[int(random)%len(alphabet)]
	}
	return string(id[:])
}
