package api

import (
	"context"
	"net/http"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// startRun takes nothing that describes the agent: a model's address would be sent the server's key.
func (s *server) startRun(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Prompt   string            `json:"prompt"`
		ID       string            `json:"id"`
		Thread   string            `json:"thread"`
		Scope    string            `json:"scope"`
		Meta     map[string]string `json:"meta"`
		Priority protocol.Priority `json:"priority"`
	}
	if err := readJSON(r, &body); err != nil {
		return err
	}
	if s.config.Agent.Model == "" {
		return refuse(http.StatusNotImplemented, "this server has no agent: start it with --model, or set agent.model in its toolpool.yaml")
	}
	opts := agent.Options{Run: body.ID, Thread: body.Thread, Scope: body.Scope, Meta: body.Meta, Priority: body.Priority}
	id, err := s.runner.Start(s.config.Agent, body.Prompt, opts)
	if err != nil {
		return err
	}
	return s.accepted(w, r, id)
}

func (s *server) resumeRun(w http.ResponseWriter, r *http.Request) error {
	run, err := dispatch.Of(s.pool).FindRun(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if err := s.runner.Resume(r.Context(), run); err != nil {
		return err
	}
	return s.accepted(w, r, run.ID)
}

func (s *server) accepted(w http.ResponseWriter, r *http.Request, id string) error {
	run, err := s.shownRun(r.Context(), id)
	if err == nil {
		w.Header().Set("Location", "/v1/runs/"+id)
		writeJSON(w, http.StatusAccepted, run)
	}
	return err
}

func (s *server) readRun(r *http.Request) (any, error) {
	return s.shownRun(r.Context(), r.PathValue("id"))
}

// shownRun leaves out the setup, which has the server's paths and addresses.
func (s *server) shownRun(ctx context.Context, id string) (agent.Result, error) {
	run, err := agent.Read(ctx, s.pool, id)
	run.Setup = nil
	return run, err
}

func (s *server) cancelRun(r *http.Request) (any, error) {
	results, err := s.pool.CancelRun(r.Context(), r.PathValue("id"))
	return object{"results": list(results)}, err
}

// runPage is the newest runs that match. Before, as a query parameter, gives the older ones.
type runPage struct {
	Runs   []agent.Info `json:"runs"`
	Before string       `json:"before,omitempty"`
}

func (s *server) listRuns(r *http.Request) (any, error) {
	var status protocol.RunStatus
	var thread, before string
	limit := defaultPage
	err := readQuery(r, params{
		"thread": text(&thread), "before": text(&before), "limit": pageSize(&limit),
		"status": oneOf(&status, protocol.RunRunning, protocol.RunInterrupted, protocol.RunPaused, protocol.RunOK, protocol.RunError, protocol.RunCancelled),
	})
	if err == nil && before != "" {
		_, err = dispatch.Of(s.pool).FindRun(r.Context(), before)
	}
	if err != nil {
		return nil, err
	}
	page, reached := runPage{Runs: []agent.Info{}}, before == ""
	for run, err := range agent.List(r.Context(), s.pool) {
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
