package script_test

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
	m := script.New(
		script.Turn{Calls: []protocol.ToolCall{{Name: "calculator", Args: json.RawMessage(`{"expression":"15*8"}`)}}},
		script.Turn{Say: "It is {{results}}."},
	)
	history := []protocol.Message{{Role: protocol.RoleUser, Content: "What is 15*8?"}}
	for range 2 {
		turn, err := m.Generate(context.Background(), model.Request{Messages: history})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d calls, %q\n", len(turn.Calls), turn.Content)
		history = append(history, turn, protocol.Message{Role: protocol.RoleTool, Content: "120"})
	}
	// Output:
	// 1 calls, ""
	// 0 calls, "It is 120."
}
