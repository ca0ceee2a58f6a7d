package access

import (
	"context"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/scopedname"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func longKey(scope string, key protocol.Key) protocol.Key {
	return protocol.Key(scopedname.Long(scope, key.Run())) + key[len(key.Run()):]
}

// nameToWrite returns the form of an id or a thread's name under which new work in a scope is stored. That is the
// form which the scope has already, so that a client repeats nothing when it moves to a scoped token, or back.
// If it has both, the long one wins: a bare one that an operator adds must not take a tenant's place.
// If it has neither, only a scoped token gets the long one.
func (p *Pool) nameToWrite(ctx context.Context, scope, name string, has func(ctx context.Context, scope, name string) (bool, error)) (string, error) {
	long := scopedname.Long(scope, name)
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

// storedID returns the id under which to look for the principal's batch or run. A bare id in its scope wins,
// so that an id from a list names what the list showed.
func (p *Pool) storedID(ctx context.Context, id string) (string, error) {
	long := scopedname.Long(p.who.Scope, id)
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
	switch c, err := p.store.Calls.Outline(ctx, key); {
	case err == nil && p.sees(c.Scope):
		return key, nil
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return "", err
	}
	return hashed, nil
}
