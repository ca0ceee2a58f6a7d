package mcptool

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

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

// readResult reads the result of tools/call a piece at a time, so that a bad one hides no other.
// The notes follow its text. Known secrets are hidden in what it has to cut.
func readResult(raw json.RawMessage, notes []string, known secrets.Known) (protocol.Result, *protocol.Error) {
	var answer map[string]json.RawMessage
	err := json.Unmarshal(raw, &answer)
	if kind := gjson.ParseBytes(answer["resultType"]).Str; err != nil || kind != "" && kind != "complete" {
		return protocol.Result{}, protocol.Errorf(protocol.KindBadOutput, "the server's answer is not a tool's result: %s", raw)
	}
	var meta map[string]json.RawMessage
	_ = json.Unmarshal(answer["_meta"], &meta) // anything but an object has nothing for us
	result := protocol.Result{Value: unlessNull(answer["structuredContent"]), Artifact: unlessNull(meta["toolpool/artifact"])}

	var lines []string
	for _, content := range gjson.ParseBytes(answer["content"]).Array() {
		line, parts := readContent(content, known)
		lines, result.Parts = append(lines, line), append(result.Parts, parts...)
	}
	if len(result.Value) > 0 && !repeats(lines, result.Value) {
		lines = append(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), withoutFiles(result.Value, result.Parts))
	}
	if len(lines) == 0 && answer["content"] == nil && hasOwnFields(answer) {
		lines = []string{string(raw)}
	}
	if len(result.Value) == 0 { // structuredContent must be an object
		result.Value = unlessNull(meta["toolpool/value"])
	}
	result.Content = strings.Join(append(lines, notes...), "\n")
	if gjson.ParseBytes(answer["isError"]).Bool() {
		return protocol.Result{}, readError(result.Content, meta["toolpool/error"])
	}
	return result, nil
}

// hasOwnFields reports whether a result has fields that the protocol does not give it.
func hasOwnFields(answer map[string]json.RawMessage) bool {
	for name := range answer {
		if !slices.Contains([]string{"structuredContent", "isError", "resultType", "_meta"}, name) {
			return true
		}
	}
	return false
}

func unlessNull(value json.RawMessage) json.RawMessage {
	if string(value) == "null" {
		return nil
	}
	return value
}

func readContent(content gjson.Result, known secrets.Known) (string, []protocol.Part) {
	if content.Type == gjson.String {
		return content.Str, nil
	}
	var b block
	if json.Unmarshal([]byte(content.Raw), &b) != nil {
		return fmt.Sprintf("[content that cannot be read: %.2000s]", known.Output(content.Raw)), nil
	}
	if b.Resource != nil {
		b = *b.Resource
	}
	switch {
	case b.Data != nil || b.Blob != nil:
		part := protocol.Part{MediaType: cmp.Or(b.MIMEType, "application/octet-stream"), Name: b.URI, Data: append(b.Data, b.Blob...)}
		return describePart(part), []protocol.Part{part}
	case b.Type == "resource_link":
		return fmt.Sprintf("[%s](%s)", b.Name, b.URI), nil
	case b.Type == "text", b.Type == "":
		return b.Text, nil
	}
	return fmt.Sprintf("[content of an unknown type: %.2000s]", known.Output(content.Raw)), nil
}

func describePart(part protocol.Part) string {
	return fmt.Sprintf("[%s, %d bytes]", strings.TrimSpace(part.Name+" "+part.MediaType), len(part.Data))
}

// withoutFiles returns value as text, with a description in place of each file that it repeats.
func withoutFiles(value json.RawMessage, parts []protocol.Part) string {
	text := string(value)
	for _, part := range parts {
		if len(part.Data) > 0 {
			description, _ := json.Marshal(describePart(part)) // a string always encodes
			text = strings.ReplaceAll(text, `"`+base64.StdEncoding.EncodeToString(part.Data)+`"`, string(description))
		}
	}
	return text
}

// repeats reports whether the text already gives all of a value: as its JSON or, where an SDK has
// wrapped what a tool returned in an object of one field, as that field or its items.
func repeats(lines []string, value json.RawMessage) bool {
	var data any
	if json.Unmarshal(value, &data) != nil {
		return false
	}
	forms := []any{data}
	if object, ok := data.(map[string]any); ok && len(object) == 1 {
		forms = slices.AppendSeq(forms, maps.Values(object))
	}
	return slices.ContainsFunc(forms, func(form any) bool {
		items, _ := form.([]any)
		return slices.ContainsFunc(lines, func(line string) bool { return sameAs(line, form) }) ||
			len(items) > 0 && slices.EqualFunc(lines, items, sameAs)
	})
}

// sameAs reports whether text is data itself, or its JSON.
func sameAs(text string, data any) bool {
	var parsed any
	return data == text || json.Unmarshal([]byte(text), &parsed) == nil && reflect.DeepEqual(parsed, data)
}
