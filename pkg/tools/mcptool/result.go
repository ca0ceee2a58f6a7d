package mcptool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// answer is the result of tools/call.
type answer struct {
	Content    []block         `json:"content"`
	Structured json.RawMessage `json:"structuredContent"`
	IsError    bool            `json:"isError"`
	ResultType string          `json:"resultType"`
	Meta       struct {
		Error    json.RawMessage `json:"toolpool/error"`
		Artifact json.RawMessage `json:"toolpool/artifact"`
	} `json:"_meta"`
}

// block is any kind of content, or the resource inside one.
type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
	Blob     []byte `json:"blob"`
	Name     string `json:"name"`
	URI      string `json:"uri"`
	Resource *block `json:"resource"`
}

func readResult(raw json.RawMessage) (protocol.Result, *protocol.Error) {
	var a answer
	if err := json.Unmarshal(raw, &a); err != nil {
		return protocol.Result{}, protocol.Errorf(protocol.KindBadOutput, "the server's answer is not a tool's result: %w", err)
	}
	if a.ResultType == "input_required" {
		return protocol.Result{}, protocol.Errorf(protocol.KindFailed, "the tool asks its client for more input, which a pool cannot give")
	}
	result := protocol.Result{Value: unlessNull(a.Structured), Artifact: unlessNull(a.Meta.Artifact)}
	var lines []string
	if len(result.Value) > 0 && !slices.ContainsFunc(a.Content, func(b block) bool { return b.Type == "text" && b.Text != "" }) &&
		!slices.ContainsFunc(a.Content, block.isFile) { // a file's bytes are often in the value too
		lines = append(lines, string(result.Value))
	}
	for _, b := range a.Content {
		line, parts := b.read()
		lines, result.Parts = append(lines, line), append(result.Parts, parts...)
	}
	result.Content = strings.Join(lines, "\n")
	if a.IsError {
		return protocol.Result{}, readError(result.Content, a.Meta.Error)
	}
	return result, nil
}

func unlessNull(value json.RawMessage) json.RawMessage {
	if string(value) == "null" {
		return nil
	}
	return value
}

func (b block) isFile() bool {
	return b.Data != nil || b.Blob != nil || b.Resource != nil && b.Resource.isFile()
}

// read returns a block's text, or the file that it holds and a line that describes it.
func (b block) read() (string, []protocol.Part) {
	switch {
	case b.Resource != nil:
		return b.Resource.read()
	case b.isFile():
		part := protocol.Part{MediaType: cmp.Or(b.MIMEType, "application/octet-stream"), Name: b.URI, Data: append(b.Data, b.Blob...)}
		return fmt.Sprintf("[%s, %d bytes]", strings.TrimSpace(part.Name+" "+part.MediaType), len(part.Data)), []protocol.Part{part}
	case b.Type == "resource_link":
		return fmt.Sprintf("[%s](%s)", b.Name, b.URI), nil
	case b.Type == "text", b.Type == "":
		return b.Text, nil
	}
	return fmt.Sprintf("[content of the unknown type %.40q]", b.Type), nil
}

// readError takes a server's word on its error. If that is absent or malformed, the error is failed.
func readError(text string, advice json.RawMessage) *protocol.Error {
	e := &protocol.Error{Kind: protocol.KindFailed, Message: cmp.Or(strings.TrimSpace(text), "the server gave no reason")}
	var said struct {
		Kind       protocol.Kind `json:"kind"`
		NoEffect   bool          `json:"no_effect"`
		RetryAfter float64       `json:"retry_after"`
	}
	if json.Unmarshal(advice, &said) != nil {
		return e
	}
	if slices.Contains(protocol.Kinds(), said.Kind) {
		e.Kind = said.Kind
	}
	const year = 365 * 24 * 60 * 60 // it outlasts any deadline, and cannot overflow
	e.NoEffect, e.RetryAfter = said.NoEffect, time.Duration(min(max(said.RetryAfter, 0), year)*float64(time.Second))
	return e
}
