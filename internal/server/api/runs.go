package api

import (
	"context"
	"net/http"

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
	if s.agent.Model == "" {
		return refuse(http.StatusNotImplemented, "this server has no agent: start it with --model, or set agent.model in its toolpool.yaml")
	}
	opts := agent.Options{Run: body.ID, Thread: body.Thread, Scope: body.Scope, Meta: body.Meta, Priority: body.Priority}
	id, err := s.pool.StartRun(r.Context(), s.agent, body.Prompt, opts)
	if err != nil {
		return err
	}
	return s.accepted(w, r, id)
}

func (s *server) resumeRun(w http.ResponseWriter, r *http.Request) error {
	run, err := s.pool.FindRun(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if err := run.Resume(r.Context()); err != nil {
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

func (s *server) shownRun(ctx context.Context, id string) (agent.Result, error) {
	run, err := s.pool.FindRun(ctx, id)
	if err != nil {
		return agent.Result{}, err
	}
	return run.Read(ctx)
}

func (s *server) cancelRun(r *http.Request) (any, error) {
	results, err := s.pool.CancelRun(r.Context(), r.PathValue("id"))
	return object{"results": list(results)}, err
}

func (s *server) deleteRun(r *http.Request) (any, error) {
	id, err := s.pool.DeleteRun(r.Context(), r.PathValue("id"))
	return object{"run": id, "status": "deleted"}, err
}

// runPage is the newest runs that match. Before, as a query parameter, gives the older ones.
type runPage struct {
	Runs   []agent.Info `json:"runs"`
	Before string       `json:"before,omitempty"`
}

func (s *server) listRuns(r *http.Request) (any, error) {
	var filter agent.Filter
	var before string
	limit := defaultPage
	err := readFilters(r, params{
		"status": text(&filter.Status), "scope": text(&filter.Scope), "meta": pair(&filter.Meta), "thread": text(&filter.Thread),
		"before": text(&before), "limit": pageSize(&limit),
	})
	if err != nil {
		return nil, err
	}
	page := runPage{Runs: []agent.Info{}}
	for run, err := range s.pool.Runs(r.Context(), filter, before) {
		switch {
		case err != nil:
			return nil, err
		case len(page.Runs) == limit:
			page.Before = page.Runs[limit-1].Run
			return page, nil
		}
		page.Runs = append(page.Runs, run)
	}
	return page, nil
}
