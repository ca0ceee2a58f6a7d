package terminal_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{terminal.Safe("a\x1b[2Jb\rc\u009bd\u202ee\xff"), `a\u001b[2Jb\u000dc\u009bd\u202ee` + "\ufffd"},
		{terminal.Safe("é\t日本\r\n"), "é\t日本\n"},
		{terminal.Line(" a\n\tb\x07 ", 20), `a b\u0007`},
		{terminal.Line("日本語のテキスト", 7), "日本語…"},
		{terminal.Line("a"+strings.Repeat(" ", 1000)+"hidden", 10), "a …"},
		{terminal.Count(1, "call") + ", " + terminal.Count(2000, "call"), "1 call, 2,000 calls"},
		{terminal.Milliseconds(0.42), "0.4ms"},
		{terminal.Elapsed(1234 * time.Millisecond), "1.2s"},
		{terminal.Elapsed(51*time.Hour + time.Minute), "2d3h"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestSafeJSONKeepsItsMeaning(t *testing.T) {
	const text = "\x1b\x7f\u009b\u202e\\\r\n"
	encoded, _ := json.Marshal(text)
	var decoded string
	if err := json.Unmarshal([]byte(terminal.Safe(string(encoded))), &decoded); err != nil || decoded != text {
		t.Errorf("got %q, %v", decoded, err)
	}
}

func TestScreenKeepsOrderAndAlignsTables(t *testing.T) {
	path := filepath.Join(t.TempDir(), "both")
	both, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	screen := terminal.New(both, both)
	_ = screen.Table([][]string{{"NAME", "SAYS"}, {"日本語", "two\nlines"}})
	screen.Notef("note %s", "\x1b")
	_ = screen.JSON(map[string]string{"a": "<b>"})
	_ = screen.Println("raw \x1b")
	if err := screen.Flush(); err != nil {
		t.Fatal(err)
	}
	const want = "NAME    SAYS\n日本語  two lines\nnote \\u001b\n{\"a\":\"<b>\"}\nraw \x1b\n"
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}

	both.Close()
	_ = screen.Print("lost")
	if screen.Flush() == nil || screen.Print("more") == nil {
		t.Error("a failed write went unreported")
	}
}
