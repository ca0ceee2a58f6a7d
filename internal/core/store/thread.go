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

// Thread returns the links of a thread's present conversation, the oldest first.
func (s Runs) Thread(ctx context.Context, name string) ([]Link, error) {
	links, err := seqs.Collect(nil, seqs.Map(s.scan(ctx, runs, s.prefix+"thread."+name, 0), func(msg message) (Link, error) {
		link := Link{Seq: msg.Seq}
		err := decode(msg.Data, &link)
		return link, err
	}))
	for i, link := range slices.Backward(links) {
		if link.Run == expiredRun {
			return links[i:], err
		}
	}
	return links, err
}

// JoinThread adds r to its thread if links are still all of it, and else returns ErrLost.
func (s Runs) JoinThread(ctx context.Context, r *Run, links []Link) error {
	var last uint64
	if len(links) > 0 {
		last = links[len(links)-1].Seq
	}
	data, err := encode(&Link{Run: r.ID, Nonce: r.Nonce})
	if err == nil {
		_, err = s.swap(ctx, runs, last, s.prefix+"thread."+r.Thread, data)
	}
	return err
}
