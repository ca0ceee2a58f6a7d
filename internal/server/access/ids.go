package access

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/scopedname"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func longKey(scope string, key protocol.Key) protocol.Key {
	return protocol.Key(scopedname.Long(scope, key.Run())) + key[len(key.Run()):]
}

// longName returns the long form of a name that the request gave, and notes it for withGivenNames.
func (p *Pool) longName(scope, name string) string {
	long := scopedname.Long(scope, name)
	if long != name && p.scoped() {
		p.given.Store(long, name)
	}
	return long
}

var nameLike = regexp.MustCompile(`[\w-]+`)

// withGivenNames returns an error that has the names which the request gave, in place of their long forms.
func (p *Pool) withGivenNames(err error) error {
	text := nameLike.ReplaceAllStringFunc(err.Error(), func(word string) string {
		if name, found := p.given.Load(word); found {
			return name.(string)
		}
		return word
	})
	if text == err.Error() {
		return err
	}
	return dispatch.Errorf(err, "%s", text)
}

// nameToWrite returns the form of an id or a thread's name under which new work in a scope is stored. That is the
// form which the scope has already, so that a client repeats nothing when it moves to a scoped token, or back.
// If it has both, the long one wins: a bare one that an operator adds must not take a tenant's place.
// If it has neither, only a scoped token gets the long one.
func (p *Pool) nameToWrite(ctx context.Context, scope, name string, has func(ctx context.Context, scope, name string) (bool, error)) (string, error) {
	long := p.longName(scope, name)
	if long == name || !p.scoped() && p.store.Known().Format < 2 { // format 1 has no tokens
		return name, nil
	}
	if p.scoped() {
		if found, err := has(ctx, scope, name); !found || err != nil {
			return long, err
		}
	}
	if found, err := has(ctx, scope, long); found || err != nil {
		return long, err
	}
	return name, nil
}

// idToWrite is nameToWrite for the id of a batch or a run. Two kinds of token that send a new one at once would each store
// their own form, so the first claims it. The other waits until the scope has that form, or the claim has lapsed. It does
// not just take that form: a bare id may turn out to be another scope's.
func (p *Pool) idToWrite(ctx context.Context, scope, id string) (string, error) {
	long := scopedname.Long(scope, id)
	for wait := time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		stored := false
		form, err := p.nameToWrite(ctx, scope, id, func(ctx context.Context, scope, id string) (bool, error) {
			found, err := p.hasID(ctx, scope, id)
			stored = stored || found
			return found, err
		})
		if err != nil || stored || long == id || !p.scoped() && p.store.Known().Format < 2 {
			return form, err
		}
		claimed, err := p.store.Runs.ClaimID(ctx, long, form == long)
		if claimed || errors.Is(err, store.ErrFull) { // a full pool must still let a batch attach
			return form, nil
		}
		if err == nil {
			err = sleep.For(ctx, wait)
		}
		if err != nil {
			return "", err
		}
	}
}

// storedID returns the id under which to look for the principal's batch or run. A bare id in its scope wins,
// so that an id from a list names what the list showed.
func (p *Pool) storedID(ctx context.Context, id string) (string, error) {
	long := p.longName(p.who.Scope, id)
	if long == id {
		return id, nil
	}
	if found, err := p.hasID(ctx, p.who.Scope, id); found || err != nil {
		return id, err
	}
	return long, nil
}

func (p *Pool) hasID(ctx context.Context, scope, id string) (bool, error) {
	if run, err := p.store.Runs.Get(ctx, id); !errors.Is(err, store.ErrNotFound) {
		return err == nil && run.Scope == scope, err
	}
	if c, err := p.store.Calls.NewestOf(ctx, id); !errors.Is(err, store.ErrNotFound) {
		return err == nil && c.Scope == scope, err
	}
	if len(p.store.Known().Upkeep.Receipts) == 0 {
		return false, nil
	}
	receipt, err := p.store.Receipts.Get(ctx, store.Page{Run: id})
	return receipt != nil && receipt.ScopeHash == store.ScopeHash(scope), err
}

func (p *Pool) hasThread(ctx context.Context, scope, name string) (bool, error) {
	last, err := p.store.Runs.LastLink(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if run, err := p.store.Runs.Get(ctx, last.Run); err == nil && run.Nonce == last.Nonce { // which spares reading every link
		return run.Scope == scope, nil
	}
	links, err := p.store.Runs.Thread(ctx, name)
	if err != nil {
		return false, err
	}
	for _, link := range slices.Backward(links) {
		switch run, err := p.store.Runs.Get(ctx, link.Run); {
		case err == nil && run.Nonce == link.Nonce:
			return run.Scope == scope, nil
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return false, err
		}
	}
	return false, nil
}

// storedKey is storedID for a call. It goes by that call alone, as a batch may hold several scopes' calls.
func (p *Pool) storedKey(ctx context.Context, key protocol.Key) (protocol.Key, error) {
	hashed := longKey(p.who.Scope, key)
	if _, err := protocol.ParseKey(string(key)); err != nil || hashed == key {
		return key, nil // the pool refuses one that is malformed
	}
	p.given.Store(hashed.Run(), key.Run())
	switch c, err := p.store.Calls.Outline(ctx, key); {
	case err == nil && p.sees(c.Scope):
		return key, nil
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return "", err
	}
	return hashed, nil
}
