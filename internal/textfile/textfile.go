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

// MaxBytes bounds a file that is read whole.
const MaxBytes = 16 << 20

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

// Read returns a whole file as UTF-8.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(NewReader(file), MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, MaxBytes>>20)
	}
	return text, nil
}
