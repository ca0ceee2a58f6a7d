package store

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// NewestFormat is that of a new pool, and the highest version of a message that can be read.
const NewestFormat = 2

// jsonOptions give the output of encoding/json, at several times its speed.
var jsonOptions = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	jsonv1.OmitEmptyWithLegacySemantics(true),
	jsonv1.FormatDurationAsNano(true),
)

// header starts every stored message.
type header struct {
	// Version is the pool's format in its settings, its calls and their events, and 1 in all else.
	Version int `json:"v"`
	// Blob, if set, holds the whole message, of which this one is an outline.
	Blob *blob `json:"blob,omitempty"`
}

func (h *header) head() *header { return h }

type record interface{ head() *header }

func encode(r record) ([]byte, error) {
	r.head().Version = max(r.head().Version, 1)
	data, err := json.Marshal(r, jsonOptions)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotJSON, err)
	}
	return data, nil
}

func decode(data []byte, into record) error {
	err := json.Unmarshal(data, into, jsonOptions)
	if version := into.head().Version; version > NewestFormat {
		return fmt.Errorf("a message has format %d: %w", version, ErrNewer)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

// encodeValue encodes one of the small values that are kept by name.
func encodeValue(name string, value record, limit int) ([]byte, error) {
	data, err := encode(value)
	if len(data) > limit {
		return nil, fmt.Errorf("%s takes %d bytes, and at most %d can be stored in one message: see also the broker's max_payload", name, len(data), limit)
	}
	return data, err
}

func (s *link) putValue(ctx context.Context, name string, value record) error {
	data, err := encodeValue(name, value, s.messageBytes())
	if err != nil {
		return err
	}
	return s.put(ctx, s.prefix+name, data)
}
