package embedded_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
)

// Whoever opens a folder second, in this process or another, joins the server of the first.
func ExampleOpen() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "toolpool")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	first, err := embedded.Open(ctx, embedded.Config{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer first.Close()
	second, err := embedded.Open(ctx, embedded.Config{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer second.Close()

	fmt.Println(first.Conn().ConnectedServerId() == second.Conn().ConnectedServerId())
	// Output: true
}
