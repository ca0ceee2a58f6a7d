package pooltest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Calls returns n calls to a tool, each with other arguments.
func Calls(name string, n int) []protocol.ToolCall {
	calls := make([]protocol.ToolCall, n)
	for i := range calls {
		calls[i] = ToolCall(name, fmt.Sprintf(`{"n":%d}`, i))
		calls[i].ID = fmt.Sprint("c", i)
	}
	return calls
}

// Outcome is a result in a word: "ok", the kind of its error, or the state of a pending call.
func Outcome(r protocol.Result) string {
	switch {
	case r.Error != nil:
		return string(r.Error.Kind)
	case r.Status == protocol.StatusPending:
		return string(r.State)
	}
	return string(r.Status)
}

// Want fails the test unless a result has the given Outcome, and its content holds each text.
func Want(t testing.TB, r protocol.Result, outcome string, texts ...string) {
	t.Helper()
	if got := Outcome(r); got != outcome {
		t.Errorf("call %s is %s, want %s: %.300s", r.Key, got, outcome, r.Content)
	}
	for _, text := range texts {
		if !strings.Contains(r.Content, text) {
			t.Errorf("call %s says %.300q, want %.300q in it", r.Key, r.Content, text)
		}
	}
}

// WantAll is Want for each result. It stops at the first that differs.
func WantAll(t testing.TB, results []protocol.Result, outcome string) {
	t.Helper()
	for _, r := range results {
		if Want(t, r, outcome); Outcome(r) != outcome {
			return
		}
	}
}
