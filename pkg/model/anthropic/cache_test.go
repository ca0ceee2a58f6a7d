package anthropic_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/anthropic"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func generate(t *testing.T, config anthropic.Config, req model.Request, reply modeltest.Reply) (protocol.Message, modeltest.Request) {
	t.Helper()
	server := modeltest.Start(t, modeltest.Anthropic, reply)
	config.Model, config.BaseURL = "fake", server.URL
	m, err := anthropic.New(config)
	if err != nil {
		t.Fatal(err)
	}
	req.Messages = []protocol.Message{{Role: protocol.RoleUser, Content: "hi"}}
	turn, err := m.Generate(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return turn, server.Requests()[0]
}

func TestCacheBreakpoints(t *testing.T) {
	const short, long = `{"type":"ephemeral"}`, `{"ttl":"1h","type":"ephemeral"}`
	hour := map[string]any{"cache_control": map[string]string{"type": "ephemeral", "ttl": "1h"}}
	for _, c := range []struct {
		config       anthropic.Config
		system, want string // want is the last tool's, the system prompt's and the conversation's
	}{
		{anthropic.Config{}, "Be brief.", "|" + short + "|" + short},
		{anthropic.Config{}, "", short + "||" + short},
		{anthropic.Config{Extra: hour}, "Be brief.", "|" + long + "|" + long},
		{anthropic.Config{NoPromptCache: true}, "Be brief.", "||"},
	} {
		_, sent := generate(t, c.config, model.Request{System: c.system, Tools: []protocol.ToolSpec{{Name: "a"}, {Name: "b"}}}, modeltest.Say("ok"))
		got := gjson.GetManyBytes(sent.Body, "tools.1.cache_control", "system.0.cache_control", "cache_control")
		if got := strings.Join([]string{got[0].Raw, got[1].Raw, got[2].Raw}, "|"); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.config, got, c.want)
		}
	}
}

func TestWritesForAnHourAreCountedApart(t *testing.T) {
	const usage = `{"input_tokens":1,"cache_read_input_tokens":20,"cache_creation_input_tokens":300,` +
		`"cache_creation":{"ephemeral_5m_input_tokens":100,"ephemeral_1h_input_tokens":200},"output_tokens":4}`
	turn, _ := generate(t, anthropic.Config{}, model.Request{}, modeltest.Reply{
		Raw: `data: {"type":"message_start","message":{"usage":` + usage + "}}\n\n" + `data: {"type":"message_stop"}` + "\n\n",
	})
	if want := (protocol.Tokens{Input: 321, CachedInput: 20, CacheWrite: 300, CacheWriteHour: 200, Output: 4}); turn.Tokens != want {
		t.Errorf("got %+v, want %+v", turn.Tokens, want)
	}
}
