package room

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Keep returns once c has room for a result that is in memory already. While it waits the result is in a file,
// so the caller must have no other reference to its contents. After an error the result is incomplete.
func (c *Claim) Keep(result *protocol.Result, filing *Filing) error {
	size := len(result.Content) + len(result.Value) + len(result.Artifact)
	for _, part := range result.Parts {
		size += len(part.Data)
	}
	if c.tryTake(size) {
		return nil
	}
	b := NewBuffer(With(context.Background(), c))
	defer b.Close()
	filing.begin()
	fields, sizes := putAside(result, b)
	filing.end()
	r, err := b.open()
	if err == nil {
		result.Content, err = readText(r, sizes[0])
	}
	for i, field := range fields {
		if err == nil {
			*field, err = readBytes(r, sizes[i+1])
		}
	}
	return err
}

// putAside moves a result's Content to b, and then the other fields, which it returns. sizes begins with that of Content.
func putAside(result *protocol.Result, b *Buffer) (fields []*[]byte, sizes []int) {
	result.Parts = slices.Clone(result.Parts) // they may be the tool's own
	fields = []*[]byte{(*[]byte)(&result.Value), (*[]byte)(&result.Artifact)}
	for i := range result.Parts {
		fields = append(fields, &result.Parts[i].Data)
	}
	sizes = []int{len(result.Content)}
	_, _ = b.ReadFrom(io.LimitReader(strings.NewReader(result.Content), int64(sizes[0]))) // a piece at a time; neither side fails
	result.Content = ""
	for _, field := range fields {
		sizes = append(sizes, len(*field))
		_, _ = b.Write(*field)
		*field = nil
	}
	return fields, sizes
}
