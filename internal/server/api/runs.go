package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// startRun takes nothing that describes the agent: a model's address would be sent the server's key.
func (g *Gateway) startRun(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Prompt string            `json:"prompt"`
		ID     string            `json:"id"`
		Thread string            `json:"thread"`
		Scope  string            `json:"scope"`
		Meta   map[string]string `json:"meta"`
	}
	if err := readJSON(r, &body); err != nil {
		return err
	}
	id, err := g.runner.start(g.config.Agent, body.Prompt, agent.Options{Run: body.ID, Thread: body.Thread, Scope: body.Scope, Meta: body.Meta})
	if err != nil {
		return err
	}
	return g.accepted(w, r, id)
}

// resumeRun leaves a run that has a driver to that driver, so that asking twice does no harm.
func (g *Gateway) resumeRun(w http.ResponseWriter, r *http.Request) error {
	run, err := g.findRun(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	status, err := g.runStatus(r.Context(), run)
	if err == nil && (status == protocol.RunInterrupted || status == protocol.RunPaused || status == protocol.RunError) {
		err = g.runner.resume(run)
	}
	if err != nil {
		return err
	}
	return g.accepted(w, r, run.ID)
}

func (g *Gateway) accepted(w http.ResponseWriter, r *http.Request, id string) error {
	run, err := g.shownRun(r.Context(), id)
	if err == nil {
		w.Header().Set("Location", "/v1/runs/"+id)
		writeJSON(w, http.StatusAccepted, run)
	}
	return err
}

func (g *Gateway) readRun(r *http.Request) (any, error) {
	return g.shownRun(r.Context(), r.PathValue("id"))
}

// shownRun leaves out the setup, which has the server's paths and addresses.
func (g *Gateway) shownRun(ctx context.Context, id string) (agent.Result, error) {
	run, err := agent.Read(ctx, g.pool, id)
	run.Setup = nil
	return run, err
}

func (g *Gateway) cancelRun(r *http.Request) (any, error) {
	results, err := g.pool.CancelRun(r.Context(), r.PathValue("id"))
	return object{"results": list(results)}, err
}

// runPage is the newest runs that match. Before, as a query parameter, gives the older ones.
type runPage struct {
	Runs   []agent.Info `json:"runs"`
	Before string       `json:"before,omitempty"`
}

func (g *Gateway) listRuns(r *http.Request) (any, error) {
	var status protocol.RunStatus
	var thread, before string
	limit := defaultPage
	err := readQuery(r, params{
		"thread": text(&thread), "before": text(&before), "limit": pageSize(&limit),
		"status": oneOf(&status, protocol.RunRunning, protocol.RunInterrupted, protocol.RunPaused, protocol.RunOK, protocol.RunError, protocol.RunCancelled),
	})
	if err == nil && before != "" {
		_, err = g.findRun(r.Context(), before)
	}
	if err != nil {
		return nil, err
	}
	page, reached := runPage{Runs: []agent.Info{}}, before == ""
	for run, err := range agent.List(r.Context(), g.pool) {
		switch {
		case err != nil:
			return nil, err
		case !reached:
			reached = run.Run == before
		case status != "" && run.Status != status, thread != "" && run.Thread != thread:
		case len(page.Runs) == limit:
			page.Before = page.Runs[limit-1].Run
			return page, nil
		default:
			page.Runs = append(page.Runs, run)
		}
	}
	return page, nil
}

func (g *Gateway) findRun(ctx context.Context, id string) (*store.Run, error) {
	if err := protocol.CheckName("run id", id); err != nil {
		return nil, dispatch.Invalid(err)
	}
	run, err := g.store.Runs.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = refuse(http.StatusNotFound, "pool %s has no agent run %s: it may be mistyped or deleted, or be a batch of calls", g.pool.Name(), id)
	}
	return run, err
}

func (g *Gateway) runStatus(ctx context.Context, run *store.Run) (protocol.RunStatus, error) {
	last, err := g.store.Runs.LastStep(ctx, run.ID)
	if err != nil {
		return "", err
	}
	return g.store.Runs.Status(ctx, run, last)
}
