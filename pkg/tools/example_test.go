package tools_test

import (
	"context"
	"fmt"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func ExampleNew() {
	type Query struct {
		Customer string `json:"customer" description:"The customer's id."`
		Limit    int    `json:"limit" default:"10" minimum:"1" maximum:"100"`
	}
	orders := tools.New("search_orders", "Look up a customer's orders.",
		func(_ context.Context, in Query) (string, error) {
			return fmt.Sprintf("the last %d orders of %s", in.Limit, in.Customer), nil
		},
		tools.ReadOnly(), tools.Cache(time.Minute))

	result, _ := orders.Invoke(context.Background(), `{"customer": "c42"}`)
	fmt.Println(result.Content)
	_, err := orders.Invoke(context.Background(), `{"limit": 500}`)
	fmt.Println(err)
	// Output:
	// the last 10 orders of c42
	// customer: is required; limit: must be at most 100
}
