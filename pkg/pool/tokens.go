package pool

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxTokens bounds the list of names that every server reads several times a lease.
const maxTokens = 10_000

// CreateToken makes a token for the pool's servers, and returns its text. Only a hash of that is stored, so
// it cannot be had again. With no rights given, it can call and read. A name that is taken is ErrConflict.
func (p *Pool) CreateToken(ctx context.Context, token protocol.Token) (string, error) {
	if err := checkToken(token); err != nil {
		return "", dispatch.Invalid(err)
	}
	if len(token.Can) == 0 {
		token.Can = []protocol.Right{protocol.RightCall, protocol.RightRead}
	}
	token.Can = slices.DeleteFunc(protocol.Rights(), func(right protocol.Right) bool { return !token.Has(right) })
	token.Expires = token.Expires.UTC()
	catalog, err := p.stored().Config.Read(ctx)
	if err != nil {
		return "", err
	}
	if catalog.Format < 2 {
		return "", dispatch.Errorf(ErrConflict, "there can be no tokens, as %w", store.ErrFormat)
	}
	names, err := p.stored().Tokens.Names(ctx)
	if err != nil {
		return "", err
	}
	if len(names) >= maxTokens {
		return "", dispatch.Errorf(ErrConflict, "a pool may have %d tokens, expired ones included: revoke one first", maxTokens)
	}
	text, err := p.stored().Tokens.Create(ctx, token)
	if errors.Is(err, store.ErrLost) {
		err = dispatch.Errorf(ErrConflict, "there is a token named %s already: revoke it, or use another name", token.Name)
	}
	return text, err
}

func checkToken(token protocol.Token) error {
	for _, right := range token.Can {
		if !slices.Contains(protocol.Rights(), right) {
			return fmt.Errorf("the right %.40q is not one of %v", right, protocol.Rights())
		}
	}
	if token.Has(protocol.RightApprove) && !token.Has(protocol.RightRead) {
		return errors.New("a token that can approve must be able to read what it approves: give it read too")
	}
	for _, pattern := range token.Tools {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.ContainsAny(pattern, ", ") {
			return fmt.Errorf("%.80q is not a pattern for tools' names, such as search_*", pattern)
		}
	}
	if err := protocol.CheckName("token name", token.Name); err != nil {
		return err
	}
	return dispatch.CheckLabels(token.Scope, nil)
}

// Tokens returns the pool's tokens by name, the expired ones too.
func (p *Pool) Tokens(ctx context.Context) ([]protocol.Token, error) {
	names, err := p.stored().Tokens.Names(ctx)
	if err != nil {
		return nil, err
	}
	var tokens []protocol.Token
	for id, name := range names {
		switch token, err := p.stored().Tokens.Get(ctx, name, id); {
		case err == nil:
			tokens = append(tokens, token.Token)
		case !errors.Is(err, ErrNotFound):
			return nil, err
		}
	}
	slices.SortFunc(tokens, func(a, b protocol.Token) int { return strings.Compare(a.Name, b.Name) })
	return tokens, nil
}

// RevokeToken removes a token. Within a lease every server refuses it, and ends its open requests.
// The calls and runs that it began go on.
func (p *Pool) RevokeToken(ctx context.Context, name string) error {
	if err := protocol.CheckName("token name", name); err != nil {
		return dispatch.Invalid(err)
	}
	err := p.stored().Tokens.Revoke(ctx, name)
	if errors.Is(err, ErrNotFound) {
		return dispatch.Errorf(ErrNotFound, "pool %s has no token named %s", p.Name(), name)
	}
	return err
}
