package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
)

// The keys of the data folder have no flags, since other users of a machine can see a command's arguments.
// With _FILE at its end, each variable names a file that holds the key.
const (
	keyVariable         = "TOOLPOOL_ENCRYPTION_KEY"
	previousKeyVariable = "TOOLPOOL_PREVIOUS_ENCRYPTION_KEY"
)

// OpenEmbedded starts or joins the data folder's broker, with the environment's keys. listen may be empty.
func (p *Process) OpenEmbedded(ctx context.Context, listen string) (*embedded.Broker, error) {
	key, keyErr := readKey(keyVariable)
	previous, previousErr := readKey(previousKeyVariable)
	if err := cmp.Or(keyErr, previousErr); err != nil {
		return nil, err
	}
	broker, err := embedded.Open(ctx, embedded.Config{Dir: p.DataDir, Listen: listen, Key: key, PreviousKey: previous, Log: &p.Log})
	if errors.Is(err, embedded.ErrKey) {
		err = fmt.Errorf("%w: set %s or %[2]s_FILE to its key. To change the key, give the old one as %s", err, keyVariable, previousKeyVariable)
	}
	return broker, err
}

func readKey(variable string) (string, error) {
	key, path := trimKey(os.Getenv(variable)), os.Getenv(variable+"_FILE")
	if path == "" {
		return key, nil
	}
	if key != "" {
		return "", fmt.Errorf("set either %s or %[1]s_FILE, not both", variable)
	}
	text, err := textfile.Read(path, 64<<10)
	if errors.Is(err, os.ErrNotExist) { // the path is left out, as it may be the key itself
		return "", fmt.Errorf("%s_FILE names no file: give it a path, or put the key in %[1]s", variable)
	}
	if err != nil {
		return "", fmt.Errorf("%s_FILE must name a text file, such as `openssl rand -hex 32` fills: %w", variable, err)
	}
	if key = trimKey(string(text)); key == "" {
		return "", fmt.Errorf("%s_FILE names an empty file: fill it with `openssl rand -hex 32`", variable)
	}
	return key, nil
}

// trimKey gives the same key however its lines end. `openssl rand -base64 64` prints two.
func trimKey(saved string) string { return strings.TrimSpace(strings.ReplaceAll(saved, "\r\n", "\n")) }

// warnOfUnusedKey keeps anyone from believing that the key protects a server of their own.
func (p *Process) warnOfUnusedKey() {
	if os.Getenv(keyVariable)+os.Getenv(keyVariable+"_FILE") != "" {
		p.Log.Warn().Msg(keyVariable + " encrypts only the embedded broker: give your own server a key in its jetstream block")
	}
}

func isKeyVariable(name string) bool {
	name = strings.TrimSuffix(name, "_FILE")
	return name == keyVariable || name == previousKeyVariable
}
