// Package access is the only way from a route to the pool. A Pool is bound to whoever sent the request,
// and keeps to their scope and tool patterns in all that it does. Their rights are checked by the table of routes.
//
// ids.go gives each scope its own ids. The other files have what routes can do.
package access

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/internal/server/runner"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// Pool is a pool as one principal may use it.
type Pool struct {
	who     auth.Principal
	pool    *pool.Pool
	calls   *dispatch.Dispatcher
	store   *store.Store
	runner  *runner.Runner
	metrics http.Handler
	census  *census
	given   sync.Map // the names that a scoped token's request gave, by their long forms
}

// Binder returns the function that binds a pool, its runner and its metrics to a principal.
func Binder(p *pool.Pool, runs *runner.Runner, metrics http.Handler) func(auth.Principal) *Pool {
	d, shared := dispatch.Of(p), &census{pool: p, turn: make(chan struct{}, 1)}
	return func(who auth.Principal) *Pool {
		return &Pool{who: who, pool: p, calls: d, store: d.Store(), runner: runs, metrics: metrics, census: shared}
	}
}

// Principal returns who the Pool is bound to.
func (p *Pool) Principal() auth.Principal { return p.who }

// Now is the time by the broker's clock.
func (p *Pool) Now() time.Time { return p.store.Now() }

func (p *Pool) scoped() bool { return p.who.Scope != "" }

func (p *Pool) sees(scope string) bool { return !p.scoped() || scope == p.who.Scope }

// Scope returns the scope to act in, given the one that a request names, if any.
func (p *Pool) Scope(named string) (string, error) {
	switch {
	case named == "":
		return p.who.Scope, nil
	case !p.sees(named):
		return "", auth.Forbid("token %s is for the scope %.80q: leave the scope out, or name that one", p.who.Name, p.who.Scope)
	}
	return named, nil
}

func (p *Pool) checkTool(name string) error {
	if !p.who.MayUse(name) {
		return auth.Forbid("token %s may not use the tool %.80q, only %v", p.who.Name, name, p.who.Tools)
	}
	return nil
}

// Redact returns an error as the principal may read it, with its ids as the request gave them.
// Why a pool is full, or what is wrong with a stored message, may tell of any tenant.
func (p *Pool) Redact(err error) error {
	switch {
	case errors.Is(err, pool.ErrFull):
		return dispatch.Errorf(err, "%s", p.redactText(err.Error()))
	case errors.Is(err, store.ErrDamaged) && p.scoped():
		return store.ErrDamaged
	}
	return p.withGivenNames(err)
}

func (p *Pool) redactText(text string) string {
	if before, _, full := strings.Cut(text, pool.ErrFull.Error()); full && p.scoped() {
		return before + pool.ErrFull.Error() + ": try again later, or tell its operator"
	}
	return text
}
