package model_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func Example() {
	var m model.Model = script.New(script.Turn{Say: "You said: {{prompt}}"})
	_, err := m.Generate(context.Background(), model.Request{
		Messages: []protocol.Message{{Role: protocol.RoleUser, Content: "Hello"}},
		OnText:   func(text string) { fmt.Print(text) },
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: You said: Hello
}

func ExampleToolSchema() {
	fmt.Printf("%s", model.ToolSchema(json.RawMessage(`{"properties": {"tags": {"type": "array"}}}`)))
	// Output: {"properties":{"tags":{"type":"array","items":{}}},"type":"object"}
}
