package anthropic_test

import (
	"fmt"
	"log"

	"github.com/toolpool-dev/toolpool/pkg/model/anthropic"
)

func ExampleNew() {
	m, err := anthropic.New(anthropic.Config{
		Model:  "claude-sonnet-5-5",
		APIKey: "your key", // or leave it to $ANTHROPIC_API_KEY
		Extra:  map[string]any{"output_config": map[string]any{"effort": "low"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Name())
	// Output: anthropic:claude-sonnet-5-5
}
