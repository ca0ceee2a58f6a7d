package openai_test

import (
	"fmt"
	"log"

	"github.com/toolpool-dev/toolpool/pkg/model/openai"
)

// A compatible server gets a name of its own, which keeps OpenAI's key from it.
func ExampleNew() {
	m, err := openai.New(openai.Config{
		Provider: "vllm", // the key, if it needs one, is $VLLM_API_KEY
		Model:    "Qwen/Qwen3-8B",
		BaseURL:  "http://gpu.example:8000/v1",
		Extra:    map[string]any{"temperature": 0.2},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Name())
	// Output: vllm:Qwen/Qwen3-8B
}
