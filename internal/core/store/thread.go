package store

import (
	"context"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
)

// Link is one run's place in a thread. It outlives the run, if that is deleted.
type Link struct {
	header
	Run   string `json:"run"`
	Nonce string `json:"nonce"`

	Seq uint64 `json:"-"`
}

// expiredRun stands in a link that ends a conversation. No run has such an id.
const expiredRun = "~expired"

// Expired reports whether the link stands for no run, and ends the conversation before it.
func (l Link) Expired() bool { return l.Run == expiredRun }

// Thread returns the links of a thread's present conversation, the oldest first.
func (s Runs) Thread(ctx context.Context, name string) ([]Link, error) { return s.Links(ctx, name, 0) }

// Links is Thread from sequence seq on.
func (s Runs) Links(ctx context.Context, name string, seq uint64) ([]Link, error) {
	links, err := seqs.Collect(nil, seqs.Map(s.scan(ctx, runs, s.prefix+"thread."+name, seq), decodeLink))
	for i, link := range slices.Backward(links) {
		if link.Expired() {
			return links[i:], err
		}
	}
	return links, err
}

// LastLink returns a thread's newest link, or ErrNotFound.
func (s Runs) LastLink(ctx context.Context, name string) (Link, error) {
	msg, err := s.get(ctx, runs, query{Last: s.prefix + "thread." + name})
	if err != nil {
		return Link{}, err
	}
	return decodeLink(msg)
}

func decodeLink(msg message) (Link, error) {
	link := Link{Seq: msg.Seq}
	err := decode(msg.Data, &link)
	return link, err
}

// JoinThread adds r to its thread if the last link still has the sequence last, and else returns ErrLost.
// It returns the new link's sequence.
func (s Runs) JoinThread(ctx context.Context, r *Run, last uint64) (uint64, error) {
	data, err := encode(&Link{Run: r.ID, Nonce: r.Nonce})
	if err != nil {
		return 0, err
	}
	return s.swap(ctx, runs, last, s.prefix+"thread."+r.Thread, data)
}
