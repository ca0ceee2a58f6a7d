package httptool_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools/httptool"
)

func Example() {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "asked for ", r.RequestURI)
	}))
	defer shop.Close()

	stock := httptool.New(
		protocol.ToolSpec{Name: "stock", Description: "Look up a product's stock.", Effect: protocol.ReadOnly},
		httptool.Endpoint{URL: shop.URL + "/products/{{sku}}/stock"},
	)
	result, err := stock.Invoke(context.Background(), `{"sku": "A/7"}`)
	fmt.Println(result.Content, err)
	// Output: asked for /products/A%2F7/stock <nil>
}
