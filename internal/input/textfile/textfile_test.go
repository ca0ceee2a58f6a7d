package textfile_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
)

const limit = 64 << 10

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEncodings(t *testing.T) {
	for saved, want := range map[string]string{
		"": "", "a": "a", "\ufeff": "", "é😀\r\n": "é😀\r\n", "\ufeffé😀": "é😀",
		"\xff\xfe\xe9\x00\x3d\xd8\x00\xde": "é😀",
		"\xfe\xff\x00\xe9\xd8\x3d\xde\x00": "é😀",
	} {
		if got, err := textfile.Read(save(t, saved), limit); err != nil || string(got) != want {
			t.Errorf("Read(%q) = %q, %v", saved, got, err)
		}
		if got, err := io.ReadAll(textfile.NewReader(iotest.OneByteReader(strings.NewReader(saved)))); err != nil || string(got) != want {
			t.Errorf("%q, byte by byte, gave %q, %v", saved, got, err)
		}
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for _, saved := range []string{"caf\xe9 au lait", "\ufeffcaf\xe9 au lait", "cut \xf0\x9f"} {
		path := save(t, saved)
		if _, err := textfile.Read(path, limit); err == nil || !strings.HasPrefix(err.Error(), path+": the text is not UTF-8") {
			t.Errorf("%q gave %v", saved, err)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	full := strings.Repeat("a", limit)
	if got, err := textfile.Read(save(t, full), limit); err != nil || len(got) != len(full) {
		t.Errorf("at the limit: %d bytes, %v", len(got), err)
	}
	if _, err := textfile.Read(save(t, full+"a"), limit); err == nil || !strings.Contains(err.Error(), "limit of 64 KiB") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestMissingFile(t *testing.T) {
	if _, err := textfile.Read(filepath.Join(t.TempDir(), "none"), limit); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}
