package model_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func asks(ids ...string) protocol.Message {
	turn := protocol.Message{Role: protocol.RoleAssistant}
	for _, id := range ids {
		turn.Calls = append(turn.Calls, protocol.ToolCall{ID: id, Name: "stock"})
	}
	return turn
}

func result(id, text string, parts ...protocol.Part) protocol.Message {
	return protocol.Message{Role: protocol.RoleTool, Content: text, Result: &protocol.Result{ToolCallID: id, Parts: parts}}
}

// sent returns what a strict server accepted for the history.
func sent(t *testing.T, provider modeltest.Provider, history ...protocol.Message) modeltest.Request {
	t.Helper()
	m, server := start(t, provider, modeltest.Say("ok"))
	generate(t, m, after(history...))
	return server.Requests()[0]
}

func TestIDsChangeOnlyIfTheProviderWouldRefuseThem(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		long := strings.Repeat("x", 65)
		history := []protocol.Message{
			asks("ok_1", "functions.stock:0", long, "", ""),
			result("ok_1", "0"), result("functions.stock:0", "1"), result(long, "2"), result("", "3"), result("", "4"),
			asks("ok_1"), result("ok_1", "5"),
		}
		got := sent(t, provider, history...).Messages
		calls := got[1].Calls
		same(t, []bool{calls[0].ID == "ok_1", calls[1].ID == "functions.stock:0", calls[2].ID == long},
			[]bool{true, provider != modeltest.Anthropic, provider == modeltest.Anthropic})
		for i, call := range calls {
			same(t, got[2+i].CallID, call.ID)
		}
		same(t, sent(t, provider, history[:6]...).Messages, got[:7])
		same(t, history[0].Calls[1].ID, "functions.stock:0")
	})
}

func TestABrokenTurnStillMakesAValidRequest(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		turn := protocol.Message{Role: protocol.RoleAssistant, Content: "\n", Calls: []protocol.ToolCall{
			{ID: "a", Name: "no such.tool", Args: protocol.ArgsFromText(`{"body": "first li`)},
			{ID: "b", Name: "", Args: json.RawMessage(`[1]`)},
			{ID: "c", Name: strings.Repeat("é", 70), Args: json.RawMessage(`{"n":9007199254740995}`)},
		}}
		got := sent(t, provider, turn, result("a", "x"), result("b", " "), result("c", ""),
			protocol.Message{Role: protocol.RoleAssistant}, protocol.Message{Role: protocol.RoleUser, Content: "Go on."})
		same(t, got.Messages[1].Calls, []modeltest.Call{
			{ID: "a", Name: "no_such_tool", Args: `{"invalid_arguments":"{\"body\": \"first li"}`},
			{ID: "b", Name: "_", Args: `{"invalid_arguments":[1]}`},
			{ID: "c", Name: strings.Repeat("_", 64), Args: `{"n":9007199254740995}`},
		})
	})
}

func TestTheModelSeesOnlyTheMessagesContent(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		failed := result("a", "Error: cut")
		failed.Result.Status, failed.Result.Content = protocol.StatusError, "hidden"
		failed.Result.Artifact, failed.Result.Error = json.RawMessage(`"hidden"`), &protocol.Error{Detail: "hidden"}
		got := sent(t, provider, asks("a"), failed)
		same(t, got.Messages[2], modeltest.Message{Role: "tool", CallID: "a", Text: "Error: cut", IsError: provider == modeltest.Anthropic})
		same(t, strings.Contains(string(got.Body), "hidden"), false)
	})
}

func TestReasoningGoesBackOnlyToItsModel(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		const thought = "First <look> it up."
		m, server := start(t, provider,
			modeltest.Reply{Reasoning: thought, Calls: []modeltest.Call{{Name: "stock"}, {Name: "price"}}}, modeltest.Say("ok"), modeltest.Say("ok"))
		turn := generate(t, m, after())
		turn.Calls[0].ID, turn.Calls[1].ID = "a", "b"
		stored, _ := json.Marshal(turn)
		var resumed protocol.Message
		if err := json.Unmarshal(stored, &resumed); err != nil {
			t.Fatal(err)
		}
		req := after(resumed, result("a", "1"), result("b", "2"))
		generate(t, m, req)
		generate(t, open(t, provider, server.URL, settings{name: "other"}), req)

		own, other := server.Requests()[1], server.Requests()[2]
		same(t, []string{own.Messages[1].Reasoning, other.Messages[1].Reasoning}, []string{thought, ""})
		same(t, strings.Contains(string(other.Body), "signed:"), false)
		if want := `"extra_content":{"signature":"signed:price"},"function":{"arguments":"{}","name":"price"}`; provider == modeltest.OpenAI {
			same(t, strings.Contains(string(own.Body), want), true)
		}
	})
}

const png = "\x89PNG\r\n\x1a\npixels"

func images(req modeltest.Request) (all []string) {
	for _, m := range req.Messages {
		all = append(all, m.Images...)
	}
	return all
}

func TestImagesGoUnderTheirTrueTypeAndOtherPartsAsNotes(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		got := sent(t, provider, asks("a", "b"),
			result("a", "chart", protocol.Part{MediaType: "image/jpeg", Data: []byte(png)}),
			result("b", "files", protocol.Part{MediaType: "text/csv", Data: []byte("1,2")},
				protocol.Part{MediaType: "image/png", Data: append([]byte(png), make([]byte, 4<<20)...)}))
		same(t, images(got), []string{"data:image/png;base64," + base64.StdEncoding.EncodeToString([]byte(png))})
		same(t, got.Results(), []string{
			"chart", "files\n[An attachment (text/csv, 3 bytes) cannot be shown.]\n[An attachment (image/png, 4194318 bytes) cannot be shown.]",
		})
	})
}

func TestAModelThatTakesNoImagesGetsNotes(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for noImages, requests := range map[bool]int{false: 2, true: 1} {
			server := modeltest.Start(t, provider, modeltest.Func(func(req modeltest.Request) modeltest.Reply {
				if len(images(req)) > 0 {
					return modeltest.Fail(http.StatusBadRequest, "this model takes no image input")
				}
				return modeltest.Say(req.Results()[0])
			}))
			req := after(asks("a"), result("a", "chart", protocol.Part{MediaType: "image/png", Data: []byte(png)}))
			got := generate(t, open(t, provider, server.URL, settings{noImages: noImages}), req)
			same(t, got.Content, "chart\n[An attachment (image/png, 14 bytes) cannot be shown.]")
			same(t, len(server.Requests()), requests)
		}
	})
}
