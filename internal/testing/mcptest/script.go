package mcptest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Script is a server that uses no SDK, so it can break the protocol as real servers do.
//
// A call with the argument "say" is answered with that text, with its id in place of $ID. When a call
// comes back with a requestState or inputResponses, "then" takes the place of "say". Over HTTP,
// "status" sets the status. Any other call gets its own params back, as text.
type Script struct {
	// Tools is the JSON of its list of tools.
	Tools string
	// AtDiscover is what server/discover brings on: "exit", "ignore", "hang", "answer", or "" for an error without an id.
	AtDiscover string
	// AnswersNotices has it answer each notification with an error.
	AnswersNotices bool
	// Events has it answer over HTTP with a stream of events.
	Events bool
}

// Mode is the value of Variable that runs s on stdio.
func (s Script) Mode() string {
	mode, _ := json.Marshal(s) // strings and booleans always encode
	return string(mode)
}

func (s Script) serveStdio() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if reply := s.reply(gjson.Parse(lines.Text())); reply != "" {
			fmt.Println(reply)
		}
	}
}

func (s Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	body, _ := io.ReadAll(r.Body) // a broken request gets no reply
	request := gjson.ParseBytes(body)
	reply, status := s.reply(request), int(request.Get("params.arguments.status").Int())
	w.Header().Set("Content-Type", "application/json")
	if request.Get("method").Str == "initialize" {
		w.Header().Set("Mcp-Session-Id", "only")
	}
	switch {
	case status != 0:
		w.WriteHeader(status)
	case reply == "":
		w.WriteHeader(http.StatusAccepted)
	case s.Events && request.Get("method").Str == "tools/call":
		w.Header().Set("Content-Type", "text/event-stream")
		reply = "data: " + reply + "\n\n"
	}
	_, _ = io.WriteString(w, reply)
}

func (s Script) reply(request gjson.Result) string {
	const unknown = `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"no such method"}}`
	id, params := request.Get("id").Raw, request.Get("params")
	result := func(value string) string { return `{"jsonrpc":"2.0","id":` + id + `,"result":` + value + `}` }
	say := params.Get("arguments.say")
	if params.Get("requestState").Exists() || params.Get("inputResponses").Exists() {
		say = params.Get("arguments.then")
	}
	switch method := request.Get("method").Str; {
	case id == "" && !s.AnswersNotices:
		return ""
	case method == "initialize":
		return result(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"script","version":"1"}}`)
	case method == "tools/list":
		return result(`{"tools":` + strings.ReplaceAll(s.Tools, "\n", "") + `}`)
	case method == "tools/call" && say.Exists():
		return strings.ReplaceAll(say.Str, "$ID", id)
	case method == "tools/call":
		text, _ := json.Marshal(params.Raw) // a string always encodes
		return result(`{"content":[{"type":"text","text":` + string(text) + `}]}`)
	case method != "server/discover":
		return unknown
	}
	switch s.AtDiscover {
	case "answer":
		return result(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
	case "ignore":
		return ""
	case "hang":
		time.Sleep(time.Hour)
	case "exit":
		os.Exit(1)
	}
	return unknown
}
