package agent

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// idHashes is a set of calls' ids, at four bytes each. A false match only costs a call the id that its model gave it.
type idHashes []byte

func hashID(id string) []byte {
	sum := sha256.Sum256([]byte(id))
	return sum[:4]
}

func (h idHashes) mayHave(id string) bool { return bytes.Contains(h, hashID(id)) }

// with returns a set that also has the ids of the calls in messages.
func (h idHashes) with(messages []protocol.Message) idHashes {
	h = slices.Clip(h)
	for _, message := range messages {
		for _, call := range message.Calls {
			h = append(h, hashID(call.ID)...)
		}
	}
	return h
}
