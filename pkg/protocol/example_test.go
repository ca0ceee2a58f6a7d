package protocol_test

import (
	"fmt"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// A tool classifies its error. That decides whether it is tried again, and what the model reads.
func Example() {
	err := protocol.Errorf(protocol.KindUnavailable, "the shop is closed")
	fmt.Println(protocol.ToolSpec{Effect: protocol.ReadOnly}.Retries(1, err))
	fmt.Println(protocol.ToolSpec{Effect: protocol.SideEffects}.Retries(1, err))
	fmt.Println(protocol.Failure(protocol.Call{Name: "stock"}, err, 3).Content)
	// Output:
	// true
	// false
	// Error: stock was unavailable after 3 tries: the shop is closed
}

func ExampleKey() {
	key := protocol.NewKey("r8k2", 1, 4)
	turn, index := key.Position()
	fmt.Println(key, key.Run(), turn, index, key.Repeat(2))
	// Output: r8k2.1.4 r8k2 1 4 r8k2.1.4-2
}

func ExampleArgsFromText() {
	for _, text := range []string{"", "null", ` {"id": 9007199254740993} `, `{"body": "first li`} {
		fmt.Printf("%s\n", protocol.ArgsFromText(text))
	}
	// Output:
	// {}
	// {}
	// {"id": 9007199254740993}
	// "{\"body\": \"first li"
}
