package api

import (
	"net/http"

	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// forkRun takes a model only by a name that the parent's agent or the server's lists, and so with their address for it.
func (s *server) forkRun(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Turn     *int              `json:"turn"`
		ID       string            `json:"id"`
		Prompt   string            `json:"prompt"`
		System   string            `json:"system"`
		Model    string            `json:"model"`
		Priority protocol.Priority `json:"priority"`
	}
	if err := readJSON(r, &body); err != nil {
		return err
	}
	if body.Turn == nil {
		return refuse(http.StatusBadRequest, "give the turn to make anew, counted from 0 as in calls' keys")
	}
	parent, err := s.pool.FindRun(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	setup := agentsetup.FromRun(parent.Setup, parent.Model).With(agentsetup.Overrides{System: body.System})
	if body.Model != "" {
		var listed bool
		if setup, listed = setup.WithListedModel(body.Model, s.agent); !listed {
			return refuse(http.StatusBadRequest, "%.80q is not the model or a fallback of run %s, or of this server: name one that is, or fork from the command line", body.Model, parent.ID)
		}
	}
	id, err := parent.StartFork(r.Context(), setup, *body.Turn, body.Prompt, agent.Options{Run: body.ID, Priority: body.Priority})
	if err != nil {
		return err
	}
	return s.accepted(w, r, id)
}
