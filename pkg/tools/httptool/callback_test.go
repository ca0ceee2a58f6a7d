package httptool_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/httptool"
)

func TestOnlyAToolWithACallbackSendsItsToken(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer echo.Close()
	spec := protocol.ToolSpec{Name: "render", Description: "Render."}
	endpoint := httptool.Endpoint{URL: echo.URL, Body: []byte(`["{{call.callback}}","to/{{call.callback}}"]`)}
	tool := httptool.New(spec, endpoint, tools.Callback())
	if result, err := tool.Invoke(tools.WithCallbackToken(t.Context(), "t"), "{}"); result.Content != `["t","to/t"]` {
		t.Errorf("it sent %s (%v)", result.Content, err)
	}
	for mistake, tool := range map[string]*tools.Tool{
		"no callback":      httptool.New(spec, endpoint),
		"a token in a key": tool.With(tools.Serial("{{call.callback}}")),
		"a cache":          tool.With(tools.ReadOnly(), tools.Cache(1)),
	} {
		if tool.Err() == nil {
			t.Errorf("%s was accepted", mistake)
		}
	}
}
