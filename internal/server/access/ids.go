package access

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// A scoped token's id for a batch, run or thread is stored as
//
//	its start, for people to know it by + "-" + a hash of it with the scope + a check of all that with the scope
//
// The check tells a scope's stored ids from any other text, with no lookup. So they can be sent back as they
// are, while another scope's stored id is just one more text to hash, and leads to nothing of that scope's.
const (
	startLength = 24
	hashLength  = 16 // 80 bits
)

func hashWithScope(use, scope, text string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s:%d:%s%s", use, len(scope), scope, text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:hashLength])
}

// hashed returns the stored form of an id. One that has that form stays as it is, and so does one
// that is no valid name, for the pool to judge.
func (p *Pool) hashed(id string) string {
	scope, checked := p.who.Scope, max(len(id)-hashLength, 0)
	if !p.scoped() || protocol.CheckName("id", id) != nil || id[checked:] == hashWithScope("check", scope, id[:checked]) {
		return id
	}
	// The Python client takes what follows an underscore in a stored id for a number of its own.
	stored := strings.ReplaceAll(id[:min(len(id), startLength)], "_", "-") + "-" + hashWithScope("id", scope, id)
	return stored + hashWithScope("check", scope, stored)
}

func (p *Pool) hashedKey(key protocol.Key) protocol.Key {
	return protocol.Key(p.hashed(key.Run())) + key[len(key.Run()):]
}

// storedName returns name itself if what is stored under it is in the principal's scope, so that a client
// which moves to a scoped token repeats nothing, and an id that the pool made up works. Otherwise it hashes it.
func (p *Pool) storedName(ctx context.Context, name string, owns func(context.Context, string) (bool, error)) (string, error) {
	hashed := p.hashed(name)
	if hashed == name {
		return name, nil
	}
	if own, err := owns(ctx, name); own || err != nil {
		return name, err
	}
	return hashed, nil
}

// storedID returns the id under which the principal's batch or run is stored, or would be.
func (p *Pool) storedID(ctx context.Context, id string) (string, error) {
	return p.storedName(ctx, id, p.ownsID)
}

func (p *Pool) ownsID(ctx context.Context, id string) (bool, error) {
	if run, err := p.store.Runs.Get(ctx, id); !errors.Is(err, store.ErrNotFound) {
		return err == nil && p.sees(run.Scope), err
	}
	if c, err := p.store.Calls.NewestOf(ctx, id); !errors.Is(err, store.ErrNotFound) {
		return err == nil && p.sees(c.Scope), err
	}
	if len(p.store.Known().Upkeep.Receipts) == 0 {
		return false, nil
	}
	receipt, err := p.store.Receipts.Get(ctx, store.Page{Run: id})
	return receipt != nil && receipt.ScopeHash == store.ScopeHash(p.who.Scope), err
}

// storedThread is storedID for a thread.
func (p *Pool) storedThread(ctx context.Context, name string) (string, error) {
	return p.storedName(ctx, name, p.ownsThread)
}

func (p *Pool) ownsThread(ctx context.Context, name string) (bool, error) {
	links, err := p.store.Runs.Thread(ctx, name)
	if err != nil {
		return false, err
	}
	for _, link := range slices.Backward(links) {
		switch run, err := p.store.Runs.Get(ctx, link.Run); {
		case err == nil && run.Nonce == link.Nonce:
			return p.sees(run.Scope), nil
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return false, err
		}
	}
	return false, nil
}

// storedKey is storedID for a call. It goes by that call alone, as a batch may hold several scopes' calls.
func (p *Pool) storedKey(ctx context.Context, key protocol.Key) (protocol.Key, error) {
	hashed := p.hashedKey(key)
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
