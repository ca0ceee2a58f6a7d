// Package textfile reads text as editors save it: UTF-8, or UTF-16 with a byte-order mark.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns r as UTF-8 without a byte-order mark. Text in another encoding is an error.
func NewReader(r io.Reader) io.Reader {
	return reader{transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))}
}

type reader struct{ io.Reader }

func (r reader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = errors.New("the text is not UTF-8: save the file as UTF-8")
	}
	return n, err
}

// Read returns a whole file as UTF-8, unless that is more than limit bytes.
func Read(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(NewReader(file), int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(text) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s", path, size(limit))
	}
	return text, nil
}

func size(bytes int) string {
	if bytes < 1<<20 {
		return fmt.Sprint(bytes>>10, " KiB")
	}
	return fmt.Sprint(bytes>>20, " MiB")
}
