package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// messageBytes leaves room within the broker's max_payload for headers, and for the base64 in which a message is read back.
func (s *link) messageBytes() int { return int(s.conn.MaxPayload()) * 2 / 3 }

// chunkBytes is the largest body that is stored in one message.
func (s *link) chunkBytes() int { return min(256<<10, s.messageBytes()) }

// blob names a large body. Its chunks are written once, before the message that refers to them.
type blob struct {
	// Subject is that of the chunks, without the pool's prefix and the chunk's number.
	Subject string `json:"subject"`
	Chunks  int    `json:"chunks"`
}

func (b blob) stream() stream {
	if strings.HasPrefix(b.Subject, "run.") {
		return runs
	}
	return blobs
}

// pack encodes whole. If it is large it goes into a blob under owner, and the outline stands in for it.
func (s *link) pack(ctx context.Context, owner string, whole record, outline func() record) ([]byte, error) {
	data, err := encode(whole)
	if err != nil || len(data) <= s.chunkBytes() {
		return data, err
	}
	return s.putBlob(ctx, owner, data, outline)
}

// putBlob stores data under owner, and returns the encoded outline that refers to it.
func (s *link) putBlob(ctx context.Context, owner string, data []byte, outline func() record) ([]byte, error) {
	b := &blob{Subject: owner + "." + protocol.NewID()}
	for chunk := range slices.Chunk(data, s.chunkBytes()) {
		if _, err := s.swap(ctx, b.stream(), 0, s.chunkSubject(b, b.Chunks), chunk); err != nil {
			return nil, err
		}
		b.Chunks++
	}
	short := outline()
	short.head().Blob = b
	return encode(short)
}

// unpack turns an outline into the whole record.
func (s *link) unpack(ctx context.Context, r record) error {
	b := r.head().Blob
	if b == nil {
		return nil
	}
	var data []byte
	for n := range b.Chunks {
		chunk, err := s.get(ctx, b.stream(), query{Last: s.chunkSubject(b, n), bytes: s.chunkBytes()})
		if errors.Is(err, ErrNotFound) {
			return fmt.Errorf("%w: its large body is no longer stored", ErrDamaged)
		}
		if err != nil {
			return err
		}
		data = append(data, chunk.Data...)
	}
	r.head().Blob = nil
	return decode(data, r)
}

func (s *link) chunkSubject(b *blob, n int) string {
	return s.prefix + b.Subject + "." + strconv.Itoa(n)
}

// purgeBlobs removes the blobs, stored no later than through, whose calls are gone.
func (s *link) purgeBlobs(ctx context.Context, through time.Time) error {
	extent, err := s.state(ctx, blobs, "")
	if err != nil || extent.Messages == 0 {
		return err
	}
	for first, err := range s.bulkSubjects(ctx, blobs, s.prefix+"blob.*.*.*.*.0") {
		if err != nil || first.Time.After(through) {
			return err
		}
		key := strings.Join(strings.Split(first.Subject, ".")[3:6], ".")
		_, err := s.get(ctx, calls, query{Last: s.anyCall(protocol.Key(key))})
		if errors.Is(err, ErrNotFound) {
			err = s.purge(ctx, blobs, strings.TrimSuffix(first.Subject, "0")+"*", extent.Last)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
