package api

import (
	"context"
	"net/http"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func (s *server) replay(r *http.Request) (any, error) {
	body := struct {
		AllowWrites bool   `json:"allow_writes"`
		ID          string `json:"id"`
		Wait        bool   `json:"wait"`
		Priority    string `json:"priority"`
	}{Wait: true}
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	priority, err := protocol.ParsePriority(body.Priority)
	if err != nil {
		return nil, dispatch.Invalid(err)
	}
	// Replay can neither name its batch nor detach, so then it only decides whether the call may run.
	opts := pool.ReplayOptions{AllowWrites: body.AllowWrites, DryRun: body.ID != "" || !body.Wait, Priority: priority}
	replayed, err := s.pool.Replay(r.Context(), keyOf(r), opts)
	switch {
	case err != nil:
		return nil, err
	case replayed.Skipped == pool.SkipWrites:
		return nil, refuse(http.StatusConflict, `%s is not read-only: send {"allow_writes": true} to run it again`, replayed.Original.Name)
	case replayed.Skipped != "":
		return nil, refuse(http.StatusConflict, "call %s was not replayed: %s", keyOf(r), replayed.Skipped.Reason())
	case opts.DryRun:
		return s.submitAgain(r.Context(), replayed.Original, pool.Options{Run: body.ID, Detach: !body.Wait, NoCache: true, Priority: priority})
	}
	return replayed.Replay, nil
}

// submitAgain makes a new call like a recorded one, and links it to that.
func (s *server) submitAgain(ctx context.Context, original pool.Record, opts pool.Options) (pool.Record, error) {
	request := pool.Request{
		ToolCall: protocol.ToolCall{ID: original.ToolCallID, Name: original.Name, Args: original.Args},
		Scope:    original.Scope, Meta: original.Meta, Thread: original.Thread, ReplayOf: original.Key, ForkOf: original.ForkOf,
	}
	results, err := seqs.Collect(nil, s.pool.Stream(ctx, []pool.Request{request}, opts))
	if err != nil {
		return pool.Record{}, err
	}
	return pool.Record{
		Result: results[0], Args: original.Args, Scope: original.Scope, Meta: original.Meta, Thread: original.Thread,
		ReplayOf: original.Key, ForkOf: original.ForkOf, Priority: opts.Priority,
	}, nil
}
