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

	"github.com/toolpool-dev/toolpool/internal/textfile"
)

const (
	envPath     = ".env"
	maxEnvBytes = 64 << 10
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
	// The library does not end a comment at a lone carriage return.
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	variables, ok := parseEnv(lines)
	if !ok {
		return fmt.Errorf("%s:%d: expected NAME=value, with any quote closed", envPath, firstBadLine(lines))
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
