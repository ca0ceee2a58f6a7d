package anthropic_test

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/anthropic"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestThoughtsGoBackInTheirPlaces(t *testing.T) {
	const (
		first  = `{"signature":"signed:one","thinking":"one","type":"thinking"}`
		second = `{"type":"redacted_thinking","data":"opaque"}`
		before = `{"text":"Hm.","type":"text"}`
		later  = `{"text":"So.","type":"text"}`
		call   = `{"id":"a","input":{"n":9007199254740995},"name":"f","type":"tool_use"}`
	)
	var stream string
	for i, block := range []string{first, before, second, later, call} {
		stream += fmt.Sprintf("event: content_block_start\ndata: {\"index\":%d,\"content_block\":%s}\n\n", i, block)
	}
	server := modeltest.Start(t, modeltest.Anthropic, modeltest.Reply{Raw: stream + "event: message_stop\ndata: {}\n\n"}, modeltest.Say("ok"), modeltest.Say("ok"))
	m, err := anthropic.New(anthropic.Config{Model: "fake", BaseURL: server.URL + "/v1", APIKey: "test-key"})
	if err != nil {
		t.Fatal(err)
	}
	ask := func(history ...protocol.Message) protocol.Message {
		turn, err := m.Generate(t.Context(), model.Request{Messages: append([]protocol.Message{{Role: protocol.RoleUser, Content: "hi"}}, history...)})
		if err != nil {
			t.Fatal(err)
		}
		return turn
	}
	turn := ask()
	ask(turn, protocol.Message{Role: protocol.RoleTool, Content: "1", Result: &protocol.Result{ToolCallID: "a"}})
	turn.Content, turn.Calls = "abé", nil // as a middleware might
	ask(turn, protocol.Message{Role: protocol.RoleUser, Content: "Go on."})

	for i, want := range []string{
		fmt.Sprintf("[%s,%s,%s,%s,%s]", first, before, second, later, call),
		fmt.Sprintf(`[%s,{"text":"abé","type":"text"},%s]`, first, second),
	} {
		if got := gjson.GetBytes(server.Requests()[i+1].Body, "messages.1.content").Raw; got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}
