package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// receiptLook is a page's receipt, or nil, as of a time by the broker's clock.
type receiptLook struct {
	page    store.Page
	receipt *store.Receipt
	at      time.Time
}

// checkReceipt reports whether a receipt covers a call under a chosen id, and notes in the call when it looked.
// A look holds for a while, since a receipt is stored a lease before its calls are trimmed.
func (s *Session) checkReceipt(ctx context.Context, c *store.Call, view *view) (covered bool, err error) {
	if !s.turn.Chosen || s.store.Known().Format < 2 {
		return false, nil
	}
	page := store.PageOf(c.Key)
	look := &receiptLook{page: page, at: view.noReceipts}
	if look.at.IsZero() {
		look = s.receipt.Load()
	}
	if now := s.store.Now(); look == nil || look.page != page || now.Sub(look.at) > s.store.Receipts.LookLasts()/3 {
		look = &receiptLook{page: page, at: now}
		if look.receipt, err = s.store.Receipts.Get(ctx, page); err != nil {
			return false, err
		}
		s.receipt.Store(look)
	}
	c.Chosen, c.Looked = true, look.at.UTC().Truncate(time.Millisecond)
	return look.receipt.Covers(c.Key), nil
}

// attach marks the ticket as stored if its key has a call, or may have had one that was trimmed.
func (t *Ticket) attach(ctx context.Context, hasReceipt bool) error {
	s := t.session
	switch stored, err := s.store.Calls.Get(ctx, t.call.Key); {
	case err == nil:
		return t.takeCall(ctx, stored)
	case !isGone(err):
		return err
	case hasReceipt, errors.Is(err, store.ErrDamaged):
		t.giveUp(store.ErrGone)
		return s.noteAttached(ctx)
	case s.turn.Resumed.IsZero():
		return nil
	}
	catalog, err := s.store.Config.Read(ctx)
	if err == nil && s.store.Retention.MayHaveTrimmed(catalog, s.turn.Resumed.Add(-catalog.Settings.Lease)) { // for clocks that differ
		t.giveUp(store.ErrMaybeGone)
	}
	return err
}

// noteAttached follows the finding of a call that was stored before. Only such a batch can be cancelled already.
func (s *Session) noteAttached(ctx context.Context) error {
	if s.turn.Single || s.attached.Swap(true) {
		return nil
	}
	return s.readCancellation(ctx)
}

// isGone reports whether an error from reading a call says that it, or its large arguments, are no longer stored.
func isGone(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDamaged)
}

// giveUp ends the ticket of a call that is not to be stored again.
func (t *Ticket) giveUp(why *protocol.Error) {
	t.stored, t.attached, t.last = true, true, store.Unstored(t.call, why)
}
