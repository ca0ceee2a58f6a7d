package openai_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/openai"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestItemsGoBackAsTheyWereWritten(t *testing.T) {
	message := func(id, phase, text string) string {
		return `{"content":[{"annotations":[],"text":"` + text + `","type":"output_text"}],` + id + `"phase":"` + phase + `","role":"assistant","status":"completed","type":"message"}`
	}
	call := func(id string) string {
		return `{"arguments":"{\"n\":9007199254740995}","call_id":"a",` + id + `"name":"f","type":"function_call"}`
	}
	const thought, pointer = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"signed:x"}`, `{"type":"reasoning","id":"rs_1","summary":[]}`
	remark, answer, called := message(`"id":"msg_1",`, "commentary", "Hm."), message(`"id":"msg_2",`, "final_answer", "42"), call(`"id":"fc_1",`)
	for name, c := range map[string]struct {
		written, back []string
		text          string
	}{
		"a remark and a call":        {[]string{thought, remark, thought, called}, []string{thought, remark, thought, called}, "Hm."},
		"a remark and an answer":     {[]string{thought, remark, answer}, []string{thought, remark, answer}, "42"},
		"reasoning not included":     {[]string{pointer, remark, called}, []string{message("", "commentary", "Hm."), call("")}, "Hm."},
		"reasoning that led nowhere": {[]string{thought, answer, thought}, []string{thought, answer}, "42"},
	} {
		stream := `data: {"type":"response.completed","response":{"output":[` + strings.Join(c.written, ",") + "]}}\n\n"
		server := modeltest.Start(t, modeltest.Responses, modeltest.Reply{Raw: stream}, modeltest.Say("ok"))
		m, err := openai.New(openai.Config{Model: "fake", API: openai.Responses, BaseURL: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		req := model.Request{Messages: []protocol.Message{{Role: protocol.RoleUser, Content: "hi"}}}
		turn, err := m.Generate(t.Context(), req)
		if err != nil || turn.Content != c.text {
			t.Fatalf("%s: got %+v, %v", name, turn, err)
		}
		next := protocol.Message{Role: protocol.RoleUser, Content: "Go on."}
		if len(turn.Calls) > 0 {
			next = protocol.Message{Role: protocol.RoleTool, Content: "1", Result: &protocol.Result{ToolCallID: "a"}}
		}
		req.Messages = append(req.Messages, turn, next)
		if _, err := m.Generate(t.Context(), req); err != nil {
			t.Fatal(err)
		}
		if got, want := gjson.GetBytes(server.Requests()[1].Body, "input").Raw, `"type":"message"},`+strings.Join(c.back, ",")+`,{"c`; !strings.Contains(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestAnUnknownAPIIsRefused(t *testing.T) {
	if _, err := openai.New(openai.Config{Model: "fake", APIKey: "key", API: "completions"}); err == nil || !strings.Contains(err.Error(), `"responses" or "chat"`) {
		t.Errorf("got %v", err)
	}
}
