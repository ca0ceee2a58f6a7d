package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
)

// tokenFile holds another token than the broker's, so that an HTTP client cannot log in to the broker.
const tokenFile = "http-token"

// LoadToken returns the token of a data folder and the path of its file. It makes one if there is none.
func LoadToken(dir string) (token, path string, err error) {
	path = filepath.Join(dir, tokenFile)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", "", err
	}
	lock := flock.New(path + ".lock") // servers may start together
	if err := lock.Lock(); err != nil {
		return "", "", err
	}
	defer lock.Close()
	text, err := textfile.Read(path, 64<<10)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	if strings.TrimSpace(string(text)) == "" {
		text = []byte(rand.Text() + "\n")
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return "", "", err
		}
	}
	token, err = ParseToken(string(text))
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", path, err)
	}
	return token, path, os.Chmod(path, 0o600)
}

// ParseToken trims a token, and checks that a header can carry it.
func ParseToken(text string) (string, error) {
	token := strings.TrimSpace(text)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("a token must be one word of ASCII, such as `openssl rand -hex 16` prints")
	}
	return token, nil
}

// equal takes the same time wherever the texts differ, and whatever the secret's length.
func equal(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
