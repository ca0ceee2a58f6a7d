package cache_test

import (
	"context"
	"fmt"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/cache"
)

func Example() {
	ctx := context.Background()
	c := cache.NewMemory(0)

	_, slot := c.Get(ctx, "orders", "open")
	c.Set(ctx, slot, []byte("3 orders"), time.Minute)
	value, _ := c.Get(ctx, "orders", "open")
	fmt.Printf("%q\n", value)

	c.Invalidate(ctx, "orders")
	value, _ = c.Get(ctx, "orders", "open")
	fmt.Printf("%q\n", value)
	// Output:
	// "3 orders"
	// ""
}
