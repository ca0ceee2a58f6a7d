package config_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHTTPToolAndFetch(t *testing.T) {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders/0" {
			w.WriteHeader(http.StatusForbidden)
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %s", r.Method, r.RequestURI, r.Header.Get("Authorization"), body)
	}))
	defer shop.Close()
	t.Setenv("SHOP", shop.URL)
	t.Setenv("TOKEN", "hunter2{{order}}")
	c := load(t, `
tools:
  refund:
    description: Refund an order.
    http:
      url: ${SHOP}/orders/{{order}}
      headers: {Authorization: "Bearer ${TOKEN}"}
      body: {order: "{{order}}", full: true}
builtins:
  fetch: {allow_networks: [127.0.0.1]}
`)
	refund, fetch := c.Tools[0], c.Tools[1]
	if r, err := refund.Invoke(t.Context(), `{"order": 7}`); r.Content != `POST /orders/7 Bearer hunter2{{order}} {"full":true,"order":7}` {
		t.Errorf("got %q, %v", r.Content, err)
	}
	if _, err := refund.Invoke(t.Context(), `{"order": 0}`); err == nil || !strings.Contains(err.Error(), "Bearer [hidden] ") {
		t.Errorf("a refusal that repeats the token gave %v", err)
	}
	if r, err := fetch.Invoke(t.Context(), map[string]string{"url": shop.URL}); !strings.HasPrefix(r.Content, "GET /") {
		t.Errorf("fetch gave %q, %v", r.Content, err)
	}
}
