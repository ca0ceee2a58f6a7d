package mcptool_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

func Example() {
	shop := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	mcp.AddTool(shop, &mcp.Tool{Name: "hours"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
		return nil, map[string]int{"opens": 9}, nil
	})
	endpoint := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return shop }, nil))
	defer endpoint.Close()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	server := mcptool.Server{Name: "shop", Prefix: "shop_", URL: endpoint.URL}
	err := server.Run(ctx, func(offered []*tools.Tool) { // a program would start a worker here
		for _, tool := range offered {
			result, _ := tool.Invoke(ctx, "{}")
			fmt.Println(tool.Spec().Name, result.Content)
		}
		stop()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: shop_hours {"opens":9}
}
