package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"
)

// idClaim says in which form a scope's new id is about to be stored. It holds for a lease, by when the batch or run itself tells.
type idClaim struct {
	header
	Long bool `json:"long,omitempty"`
}

// The subjects lie among those of blobs, under an id that no run has.
func (s *link) claimSubjects() string { return s.prefix + "blob.~ids." }

// ClaimID reports whether a scope's id, given in its long form, may be stored in that form or, if long is false, in its bare one.
// It may not while another caller has a claim on the other form.
func (s Runs) ClaimID(ctx context.Context, id string, long bool) (bool, error) {
	data, err := encode(&idClaim{Long: long})
	if err != nil {
		return false, err
	}
	subject := fmt.Sprintf("%s%.16x", s.claimSubjects(), sha256.Sum256([]byte(id)))
	for lapsed := uint64(0); ; {
		if _, err := s.swap(ctx, blobs, lapsed, subject, data); !errors.Is(err, ErrLost) {
			return err == nil, err
		}
		msg, err := s.get(ctx, blobs, query{Last: subject})
		if err == nil && s.Now().Sub(msg.Time) < s.Settings().Lease {
			var held idClaim
			err = decode(msg.Data, &held)
			return err == nil && held.Long == long, err
		}
		if unless(err, ErrNotFound) != nil {
			return false, err
		}
		lapsed = msg.Seq
	}
}

// ExpireClaims removes the claims on ids that were stored before a time.
func (s Runs) ExpireClaims(ctx context.Context, before time.Time) error {
	return s.purgeBefore(ctx, blobs, s.claimSubjects()+"*", before)
}
