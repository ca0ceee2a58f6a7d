package pool

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Sessions returns the live sessions, by scope, name and kind. A worker lists a new one within a quarter of a second.
func (p *Pool) Sessions(ctx context.Context) ([]protocol.Session, error) {
	sessions, _, err := p.sessions(ctx)
	return sessions, err
}

// sessions also returns the host of each, by its id.
func (p *Pool) sessions(ctx context.Context) (sessions []protocol.Session, hosts map[string]string, _ error) {
	roster, err := p.stored().Presence.Roster(ctx, 0)
	if err != nil {
		return nil, nil, err
	}
	hosts = map[string]string{}
	for worker := range roster.Workers {
		for _, host := range roster.Hosts[worker] {
			for _, s := range host.Live {
				if hosts[s.ID] == "" { // two workers of one process list it, while one replaces the other
					s.Worker, hosts[s.ID] = worker, host.ID
					sessions = append(sessions, s)
				}
			}
		}
	}
	slices.SortFunc(sessions, func(a, b protocol.Session) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return sessions, hosts, nil
}

// EndSession ends the session with an ID, once the call that is in it has ended, and waits for that. Its next call is session_lost.
func (p *Pool) EndSession(ctx context.Context, id string) error {
	for asked := false; ; asked = true {
		_, hosts, err := p.sessions(ctx)
		switch {
		case err != nil || hosts[id] == "" && asked:
			return err
		case hosts[id] == "":
			return dispatch.Errorf(ErrNotFound, "pool %s has no live session %.64q", p.Name(), id)
		}
		if err := p.stored().Sessions.Assign(hosts[id], store.Assignment{Session: id}); err != nil {
			return err
		}
		if err := sleep.For(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}
