package anthropic_test

import (
	"fmt"
	"log"

	"github.com/toolpool-dev/toolpool/pkg/model/anthropic"
)

func ExampleNew() {
	m, err := anthropic.New(anthropic.Config{
		Model:  "claude-sonnet-4-5",
		APIKey: "your key", // or leave it to $ANTHROPIC_API_KEY
		Extra:  map[string]any{"thinking": map[string]any{"type": "enabled", "budget_tokens": 2048}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Name())
	// Output: anthropic:claude-sonnet-4-5
}
