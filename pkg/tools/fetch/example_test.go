package fetch_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"

	"github.com/toolpool-dev/toolpool/pkg/tools/fetch"
)

func Example() {
	wiki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<h1>Hours</h1><p>Open <b>daily</b>.</p>")
	}))
	defer wiki.Close()

	tool := fetch.New(fetch.Config{AllowNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	result, _ := tool.Invoke(context.Background(), map[string]string{"url": wiki.URL})
	fmt.Println(result.Content)
	// Output:
	// # Hours
	//
	// Open daily.
}
