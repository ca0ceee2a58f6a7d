//go:build unix

package command_test

import (
	"context"
	"fmt"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/command"
)

func Example() {
	greet := command.New(
		protocol.ToolSpec{Name: "greet", Description: "Greet someone."},
		command.Program{Command: []string{"echo", "Hello, {{name}}."}},
		tools.ReadOnly(),
	)
	result, err := greet.Invoke(context.Background(), `{"name": "$USER; exit"}`)
	fmt.Println(result.Content, err)
	// Output: Hello, $USER; exit. <nil>
}
