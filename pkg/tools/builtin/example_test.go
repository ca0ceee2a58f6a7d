package builtin_test

import (
	"context"
	"fmt"

	"github.com/toolpool-dev/toolpool/pkg/tools/builtin"
)

func ExampleCalculator() {
	result, err := builtin.Calculator().Invoke(context.Background(), `{"expression": "99999999999 * 99999999999"}`)
	fmt.Println(result.Content, err)
	// Output: 9999999999800000000001 <nil>
}
