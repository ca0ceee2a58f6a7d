package auth

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
)

// listingGap is the least time between two listings, however many unknown tokens are tried.
const listingGap = 50 * time.Millisecond

var (
	errRevoked = &Refusal{http.StatusUnauthorized, "the token is wrong, or has been revoked: ask the pool's operator for another"}
	errExpired = &Refusal{http.StatusUnauthorized, "the token has expired: ask the pool's operator for another"}
	errUnsure  = &Refusal{http.StatusServiceUnavailable, "the token cannot be checked, as the broker does not answer: ask again"}
)

// Keyring is a server's view of the pool's tokens. It trusts that view for one lease, and no longer.
type Keyring struct {
	store   *store.Store
	listing atomic.Pointer[listing]
	// wanted asks for a listing now. next is closed when one that has not yet begun has ended.
	wanted chan struct{}
	next   atomic.Pointer[chan struct{}]
	// records has, by id, the *store.Token of each listed token that has been used.
	records sync.Map
}

// listing is the name of each token by its id, as of a time.
type listing struct {
	names map[string]string
	asked time.Time
}

// NewKeyring returns a Keyring that knows no token until it is run.
func NewKeyring(st *store.Store) *Keyring {
	k := &Keyring{store: st, wanted: make(chan struct{}, 1)}
	k.listing.Store(&listing{})
	k.next.Store(new(make(chan struct{})))
	return k
}

// Run keeps the view fresh until ctx ends. It asks the broker nothing until a token is tried.
func (k *Keyring) Run(ctx context.Context) {
	for sleep.For(ctx, listingGap) == nil {
		var due <-chan time.Time
		if len(k.listing.Load().names) > 0 {
			due = time.After(k.lease()/4 - listingGap)
		}
		select {
		case <-ctx.Done():
		case <-k.wanted:
		case <-due:
		}
		ended := k.next.Swap(new(make(chan struct{})))
		k.list(ctx)
		close(*ended)
	}
}

func (k *Keyring) lease() time.Duration { return k.store.Settings().Lease }

// list leaves the last listing to grow old if the broker does not answer.
func (k *Keyring) list(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, k.lease())
	defer cancel()
	asked := time.Now()
	names, err := k.store.Tokens.Names(ctx)
	if err == nil && len(names) == 0 && len(k.listing.Load().names) > 0 { // a broker that is shutting down may list nothing
		names, err = k.store.Tokens.Names(ctx)
	}
	if err != nil {
		return
	}
	k.listing.Store(&listing{names, asked})
	for id := range k.records.Range {
		if names[id.(string)] == "" {
			k.records.Delete(id)
		}
	}
}

// find returns the token with an id, if it holds. One that is not listed may be new, so it waits for the next listing.
func (k *Keyring) find(ctx context.Context, id string) (*store.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, k.lease())
	defer cancel()
	if l := k.listing.Load(); l.names[id] == "" || time.Since(l.asked) >= k.lease() {
		if err := k.awaitListing(ctx); err != nil {
			return nil, err
		}
	}
	token, err := k.record(ctx, id)
	if err != nil {
		return nil, err
	}
	_, err = k.check(id, token)
	return token, err
}

func (k *Keyring) awaitListing(ctx context.Context) error {
	began, ended := time.Now(), *k.next.Load()
	select {
	case k.wanted <- struct{}{}:
	default:
	}
	select {
	case <-ended:
	case <-ctx.Done():
	}
	if k.listing.Load().asked.Before(began) {
		return errUnsure
	}
	return nil
}

func (k *Keyring) record(ctx context.Context, id string) (*store.Token, error) {
	name := k.listing.Load().names[id]
	if name == "" {
		return nil, errRevoked
	}
	if token, known := k.records.Load(id); known {
		return token.(*store.Token), nil
	}
	switch token, err := k.store.Tokens.Get(ctx, name, id); {
	case errors.Is(err, store.ErrNotFound):
		return nil, errRevoked
	case err != nil:
		return nil, errUnsure
	default:
		k.records.Store(id, token)
		return token, nil
	}
}

// check returns why a token no longer holds, or else how soon to check it again.
func (k *Keyring) check(id string, token *store.Token) (time.Duration, error) {
	l := k.listing.Load()
	trusted := k.lease() - time.Since(l.asked)
	switch {
	case l.names[id] == "":
		return 0, errRevoked
	case token.Expired(k.store.Now()):
		return 0, errExpired
	case trusted <= 0:
		return 0, errUnsure
	}
	return min(trusted, k.lease()/8), nil
}

// While returns a context that ends, with a Refusal as its cause, once who's token no longer holds.
func (k *Keyring) While(ctx context.Context, who Principal) (_ context.Context, done func()) {
	if who.stored == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for ctx.Err() == nil {
			again, err := k.check(who.id, who.stored)
			if err != nil {
				cancel(err)
			}
			_ = sleep.For(ctx, again)
		}
	}()
	return ctx, func() { cancel(nil) }
}
