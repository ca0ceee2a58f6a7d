package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/joho/godotenv"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
)

const (
	envPath     = ".env"
	maxEnvBytes = 64 << 10

	expectedInEnv = "expected NAME=value, with any quote closed"
)

// LoadEnv sets the variables of the working folder's .env, if it has one, that are not set yet.
// Its errors never quote the file.
func LoadEnv() error {
	if info, err := os.Stat(envPath); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil // a folder of that name is usually a Python environment
	}
	text, err := textfile.Read(envPath, maxEnvBytes)
	if err != nil {
		return err
	}
	variables, badLine := parseEnvFile(string(text))
	if badLine > 0 {
		return fmt.Errorf("%s:%d: %s", envPath, badLine, expectedInEnv)
	}
	for name, value := range variables {
		if _, isSet := os.LookupEnv(name); isSet {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("%s: cannot set %s: %w", envPath, name, err)
		}
	}
	return nil
}

// envFile reads the file that a server's envFile names. As in editors, a $ in it is only text.
func envFile(n node) map[string]string {
	var path string
	if !n.file.clean(func() { path = serverPath(n) }) {
		return nil
	}
	text, err := textfile.Read(path, maxEnvBytes)
	if err != nil { // its text has the path, which may hold a variable's value
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		n.fail("cannot read it: %s", strings.ReplaceAll(err.Error(), path, "the file"))
		return nil
	}
	// The library always expands $NAME, so it gets a stand-in that no variable can hold.
	const dollar = "\x00"
	variables, badLine := parseEnvFile(strings.ReplaceAll(string(text), "$", dollar))
	if badLine > 0 {
		n.fail("line %d of the file: %s", badLine, expectedInEnv)
	}
	for name, value := range variables {
		variables[name] = strings.ReplaceAll(value, dollar, "$")
	}
	return variables
}

// parseEnvFile returns a file's variables, or else the line of its first mistake.
func parseEnvFile(text string) (variables map[string]string, badLine int) {
	// The library does not end a comment at a lone carriage return.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	variables, ok := parseEnv(text)
	if !ok {
		return nil, firstBadLine(text)
	}
	return variables, 0
}

// parseEnv drops the library's error, which quotes the rest of the file.
func parseEnv(text string) (variables map[string]string, ok bool) {
	variables, err := godotenv.Unmarshal(text)
	for name := range variables {
		if name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
			return nil, false
		}
	}
	return variables, err == nil
}

// firstBadLine finds the line from which no run of lines parses. A quoted value may span several.
func firstBadLine(text string) int {
	const longestValue = 200 // lines; it keeps the search short
	lines := slices.Collect(strings.Lines(text))
	start := 0
	for end := 1; end <= min(len(lines), start+longestValue); end++ {
		if _, ok := parseEnv(strings.Join(lines[start:end], "")); ok {
			start = end
		}
	}
	return start + 1
}
