package embedded

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	// minKeyBytes rules out a password. The server does not stretch its key, so a short one is quickly guessed.
	minKeyBytes = 32
	// keyCheckFile is in an encrypted store, and holds "SALT DIGEST". It tells the right key from a wrong one,
	// which the server does not: that starts all the same, without the streams that it cannot read.
	keyCheckFile = "key-check"
)

// ErrKey is Open's error for an encrypted folder whose key it was not given. The folder stays as it was.
var ErrKey = errors.New("it is encrypted")

var errInUse = errors.New("its key cannot be set or changed while it is in use: stop the other processes that use the folder")

// keys are those of Config. An empty one stands for no encryption.
type keys struct{ current, previous string }

func (k keys) validate() error {
	switch {
	case k.current == "" && k.previous != "":
		return errors.New("a previous encryption key needs a new one beside it: encryption cannot be turned off")
	case k.current != "" && len(k.current) < minKeyBytes:
		return fmt.Errorf("an encryption key needs at least %d bytes: make one with `openssl rand -hex 32`", minKeyBytes)
	}
	return nil
}

// storedKey returns the one of k that the folder's store is encrypted with, or "" if it is not encrypted.
func (f folder) storedKey(k keys) (string, error) {
	check, err := os.ReadFile(filepath.Join(f.path(storeFolder), keyCheckFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	if k.current == "" {
		return "", fmt.Errorf("%w, and no key was given", ErrKey)
	}
	salt, want, _ := strings.Cut(strings.TrimSpace(string(check)), " ")
	for _, key := range []string{k.current, k.previous} {
		if digest(key, salt) == want {
			return key, nil
		}
	}
	return "", fmt.Errorf("%w with another key", ErrKey)
}

// checkCanJoin refuses a process whose key is not the holder's, since it may have to take the folder over.
func (f folder) checkCanJoin(k keys) error {
	stored, err := f.storedKey(k)
	if err == nil && stored != k.current {
		return errInUse
	}
	return err
}

func writeKeyCheck(store, key string) error {
	salt := rand.Text()
	return os.WriteFile(filepath.Join(store, keyCheckFile), []byte(salt+" "+digest(key, salt)+"\n"), 0o600)
}

func digest(key, salt string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(salt))
	return hex.EncodeToString(mac.Sum(nil))
}
