package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
	"github.com/toolpool-dev/toolpool/internal/toolkit/subprocess"
)

// maxSavedBytes leaves room for the largest secret as UTF-16, with line breaks around it.
const maxSavedBytes = 4 * MaxBytes

// checkNames refuses what a file system, or a command that builds a path, could take for more than one name.
func checkNames(scope, name string) error {
	if len(scope) > 255 || strings.IndexAny(scope, ".-") == 0 || strings.ContainsAny(scope, `/\`) || strings.ContainsFunc(scope, unicode.IsControl) {
		return unusable(`a scope has no secrets if it starts with . or -, holds /, \ or a control character, or is over 255 bytes long`)
	}
	return CheckName(name)
}

// InDir returns a source that reads dir/SCOPE/NAME, or dir/NAME for a call with no scope. It follows links.
func InDir(dir string) Source {
	return func(_ context.Context, scope, name string) (string, error) {
		if err := checkNames(scope, name); err != nil {
			return "", err
		}
		if _, err := os.Stat(dir); err != nil { // a volume may not be mounted yet
			return "", fmt.Errorf("the worker's folder of secrets cannot be read: %w", withoutPath(err))
		}
		saved, err := readFile(dir, scope, name)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return "", missingFile(scope)
		}
		if err != nil {
			return "", fmt.Errorf("its file cannot be read: %w", withoutPath(err))
		}
		return valueOf(saved)
	}
}

func missingFile(scope string) error {
	if scope == "" {
		return unusable("it is not set for calls with no scope: give the call a scope, or add the file NAME to the worker's folder of secrets")
	}
	return unusable("it is not set: add the file SCOPE/NAME to the worker's folder of secrets")
}

// withoutPath keeps the worker's folders out of an error that a tenant will read.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

func readFile(dir, scope, name string) ([]byte, error) {
	path := filepath.Join(dir, scope, name)
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	if scope != "" {
		if err := checkSpelling(dir, scope); err != nil {
			return nil, err
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSavedBytes+1))
}

// checkSpelling fails unless dir has an entry of exactly that name. Some file systems would open acme for ACME.
func checkSpelling(dir, name string) error {
	otherCase := strings.ToUpper(name)
	if otherCase == name {
		otherCase = strings.ToLower(name)
	}
	isASCII := !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
	if _, err := os.Lstat(filepath.Join(dir, otherCase)); isASCII && errors.Is(err, fs.ErrNotExist) {
		return nil // this one tells cases apart, so the folder need not be listed
	}
	entries, err := os.ReadDir(dir)
	if err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name }) {
		return fs.ErrNotExist
	}
	return err
}

// FromCommand returns a source that runs a program in dir, with this process's environment, and with the scope
// and the name after its words. What it prints is the secret, and nothing means that there is none.
// Its stderr is dropped, as it may hold a value that is not known, and so cannot be hidden.
func FromCommand(dir string, words []string) Source {
	return func(ctx context.Context, scope, name string) (string, error) {
		if err := checkNames(scope, name); err != nil {
			return "", err
		}
		cmd := exec.CommandContext(ctx, words[0], slices.Concat(words[1:], []string{scope, name})...)
		var printed firstBytes
		cmd.Dir, cmd.Stdout = dir, &printed
		err := subprocess.Run(cmd)
		if len(printed) > maxSavedBytes {
			return "", errTooLarge
		}
		if err != nil {
			return "", fmt.Errorf("the secrets command failed (%w): run it by hand to see why", withoutPath(err))
		}
		return valueOf(printed)
	}
}

// firstBytes refuses what is written to it once it holds more than maxSavedBytes.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	if *b = append(*b, p...); len(*b) > maxSavedBytes {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

// valueOf reads a secret as an editor or a shell leaves it.
func valueOf(saved []byte) (string, error) {
	if len(saved) > maxSavedBytes {
		return "", errTooLarge
	}
	text, err := io.ReadAll(textfile.NewReader(bytes.NewReader(saved)))
	if err != nil {
		return "", unusable("it is not UTF-8 text: save it as UTF-8, or store it as base64")
	}
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), nil
}
