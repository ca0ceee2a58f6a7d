// Package apicheck_test holds the packages under pkg/ to the API that api.txt records.
// To record additions: go test ./internal/testing/apicheck -update
package apicheck_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var update = flag.Bool("update", false, "record additions in api.txt")

// requires joins an interface to one of its methods.
const requires = " requires "

// compare returns the changes that break a user's code, and the lines that are merely new.
func compare(recorded, current []string) (broken, added []string) {
	for _, line := range recorded {
		if !slices.Contains(current, line) {
			broken = append(broken, "gone or changed: "+line)
		}
	}
	for _, line := range current {
		owner, _, isRequirement := strings.Cut(line, requires)
		switch {
		case slices.Contains(recorded, line):
		case isRequirement && slices.ContainsFunc(recorded, func(old string) bool {
			return old == owner+" interface" || strings.HasPrefix(old, owner+"[")
		}):
			broken = append(broken, "an interface gained a method: "+line)
		default:
			added = append(added, line)
		}
	}
	return broken, added
}

func TestAPIIsAsRecorded(t *testing.T) {
	const path = "../../../api.txt"
	current, err := surface(os.DirFS("../../.."))
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	switch broken, added := compare(recorded, current); {
	case len(broken) > 0:
		t.Errorf("this breaks programs that use the API in api.txt. Keep the old form, and add the new one beside it:\n%s", strings.Join(broken, "\n"))
	case *update:
		if err := os.WriteFile(path, []byte(strings.Join(current, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	case len(added) > 0:
		t.Errorf("api.txt lacks these. Unexport them, or promise them for good with `go test ./internal/testing/apicheck -update`:\n%s", strings.Join(added, "\n"))
	}
}

const sample = `package p
const Mode Kind = "fast"
type Kind string
type Store interface{ Get(key string) error }
type Config struct {
	Name string "json:\"name\""
	size int
}
func New[T any](a, b int) *Config { return nil }
func (c Config) Check() error { return nil }
`

func TestTellsBreaksFromAdditions(t *testing.T) {
	read := func(source string) []string {
		lines, err := surface(fstest.MapFS{"pkg/p/p.go": {Data: []byte(source)}})
		if err != nil {
			t.Fatal(err)
		}
		return lines
	}
	for _, c := range []struct{ old, new, want string }{
		{"func New", "func new", "gone"},
		{"a, b int", "a int", "gone"},
		{"T any", "T comparable", "gone"},
		{"Name string", "Name []byte", "gone"},
		{`\"name\"`, `\"title\"`, "gone"},
		{`"fast"`, `"quick"`, "gone"},
		{"Kind string", "Kind = string", "gone"},
		{"(c Config)", "(c *Config)", "gone"},
		{"error }", "error; Close() }", "an interface gained"},
		{"error }", "error; sealed() }", "an interface gained"},
		{"error }", "error; io.Closer }", "an interface gained"},
		{"size int", "Size int", "added"},
		{"type Kind", "type Other interface{ Do() }\ntype Kind", "added"},
		{"a, b int", "x int, y int", "nothing"},
		{"key string", "name string", "nothing"},
		{"size int", "length int64", "nothing"},
	} {
		got := "nothing"
		if broken, added := compare(read(sample), read(strings.Replace(sample, c.old, c.new, 1))); len(broken) > 0 {
			got = broken[0]
		} else if len(added) > 0 {
			got = "added"
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("from %q to %q: got %q, want %q", c.old, c.new, got, c.want)
		}
	}
}
