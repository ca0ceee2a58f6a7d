package room

import (
	"bytes"
	"context"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Buffer collects a tool's output. Once that is large it goes to a temporary file, if the context has
// a Claim. What no file will take stays in memory. Writes never fail. It must be closed.
type Buffer struct {
	ctx   context.Context
	claim *Claim

	// The output is the filed bytes of file, and then rest.
	file   *os.File
	filed  int
	rest   []byte
	noFile bool
}

// NewBuffer returns an empty Buffer for the try that ctx belongs to.
func NewBuffer(ctx context.Context) *Buffer {
	claim, _ := ctx.Value(claimKey{}).(*Claim)
	return &Buffer{ctx: ctx, claim: claim, noFile: claim == nil}
}

// Len counts the bytes written.
func (b *Buffer) Len() int { return b.filed + len(b.rest) }

func (b *Buffer) Write(p []byte) (int, error) {
	unfiled := p
	if b.Len()+len(p) > Small {
		b.rest = b.toFile(b.rest)
		unfiled = b.toFile(p)
	}
	b.rest = append(b.rest, unfiled...)
	return len(p), nil
}

// ReadFrom writes all that r gives. Unlike io.Copy it allocates little for a short output.
func (b *Buffer) ReadFrom(r io.Reader) (int64, error) {
	start, err := io.ReadAll(io.LimitReader(r, Small))
	_, _ = b.Write(start)
	if err != nil || len(start) < Small {
		return int64(len(start)), err
	}
	n, err := io.Copy(struct{ io.Writer }{b}, r)
	return Small + n, err
}

// toFile returns the part of p that the file did not take. After a failure it takes nothing.
func (b *Buffer) toFile(p []byte) []byte {
	if b.noFile || len(p) == 0 {
		return p
	}
	if b.file == nil {
		file, err := os.CreateTemp("", "toolpool-result-")
		if err != nil {
			b.noFile = true
			return p
		}
		_ = os.Remove(file.Name()) // so that a crash leaves nothing; on Windows it is left to Close
		b.file = file
	}
	n, err := b.file.Write(p)
	b.filed, b.noFile = b.filed+n, err != nil
	return p[n:]
}

// Bytes waits for room, and returns the output.
func (b *Buffer) Bytes() ([]byte, error) {
	r, err := b.open()
	if err != nil || b.file == nil {
		return b.rest, err
	}
	return readBytes(r, b.Len())
}

// Text is Bytes for a string, with no copy between.
func (b *Buffer) Text() (string, error) {
	r, err := b.open()
	if err != nil || b.file == nil {
		return string(b.rest), err
	}
	return readText(r, b.Len())
}

func (b *Buffer) open() (io.Reader, error) {
	err := b.claim.take(b.Len(), b.ctx.Err() == nil)
	if b.file == nil {
		return bytes.NewReader(b.rest), err
	}
	return io.MultiReader(io.NewSectionReader(b.file, 0, int64(b.filed)), bytes.NewReader(b.rest)), err
}

// Close deletes the file. The room stays with the Claim.
func (b *Buffer) Close() {
	if b.file != nil {
		_ = b.file.Close()
		if runtime.GOOS == "windows" {
			_ = os.Remove(b.file.Name())
		}
	}
}

func readBytes(r io.Reader, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r, data)
	return data, unreadable(err)
}

func readText(r io.Reader, size int) (string, error) {
	var text strings.Builder
	text.Grow(size)
	_, err := io.CopyN(&text, r, int64(size))
	return text.String(), unreadable(err)
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return protocol.Errorf(protocol.KindUnavailable, "its answer cannot be read back from a temporary file: %v", err)
}
