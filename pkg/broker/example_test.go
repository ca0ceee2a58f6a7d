package broker_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
)

// An embedded server stands in here for one on another machine.
func ExampleConnect() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "toolpool")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	server, err := embedded.Open(ctx, embedded.Config{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	conn, err := broker.Connect(ctx, server.URL(), nats.Token(server.Token()))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	fmt.Println(conn.Status())
	// Output: CONNECTED
}
