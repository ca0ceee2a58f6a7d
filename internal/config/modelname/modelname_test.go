package modelname

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func setKeys(t *testing.T, key string) {
	for _, provider := range []string{"OPENAI", "ANTHROPIC"} {
		t.Setenv(provider+"_API_KEY", key)
		t.Setenv(provider+"_BASE_URL", "")
	}
	t.Setenv("OLLAMA_API_KEY", "")
}

// greet checks that the named model opens under that name, and answers "hello".
func greet(t *testing.T, name string, settings Settings) {
	t.Helper()
	m, err := Open(name, settings)
	if err != nil {
		t.Fatal(err)
	}
	got, err := m.Generate(t.Context(), model.Request{Messages: []protocol.Message{{Role: protocol.RoleUser, Content: "hi"}}})
	if err != nil || got.Content != "hello" || got.Model != name || m.Name() != name {
		t.Fatalf("%s gave %+v, %v", m.Name(), got, err)
	}
}

func sentKey(req modeltest.Request) string {
	return req.Header.Get("Authorization") + req.Header.Get("X-Api-Key")
}

func TestKeyComesFromTheEnvironmentAndABaseURLNeedsNone(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for _, key := range []string{"", "test-key\r\n"} {
			setKeys(t, key)
			server := modeltest.Start(t, provider, modeltest.Say("hello"))
			greet(t, server.Model, Settings{BaseURL: server.URL + "/", API: server.API})
			if got := strings.TrimPrefix(sentKey(server.Requests()[0]), "Bearer "); got != strings.TrimSpace(key) {
				t.Errorf("sent the key %q for %q", got, key)
			}
		}
	})
}

func TestOllamaIsNotSentAnotherProvidersKey(t *testing.T) {
	setKeys(t, "test-key")
	server := modeltest.Start(t, modeltest.OpenAI, modeltest.Say("hello"))
	greet(t, "ollama:qwen3:4b", Settings{BaseURL: strings.TrimSuffix(server.URL, "/v1")})
	if req := server.Requests()[0]; req.Model != "qwen3:4b" || sentKey(req) != "" {
		t.Errorf("asked for %q with the key %q", req.Model, sentKey(req))
	}
}

func TestOllamaHost(t *testing.T) {
	for host, want := range map[string]string{
		"":                        "http://127.0.0.1:11434/v1",
		"gpu.example":             "http://gpu.example:11434/v1",
		":8000":                   "http://127.0.0.1:8000/v1",
		"[::1]":                   "http://[::1]:11434/v1",
		"https://gpu.example/v1/": "https://gpu.example/v1",
	} {
		t.Setenv("OLLAMA_HOST", host)
		if got := ollamaURL(""); got != want {
			t.Errorf("OLLAMA_HOST=%s gave %s, want %s", host, got, want)
		}
	}
}

func TestResponsesIsTheDefaultOnlyOnOpenAIsOwnServer(t *testing.T) {
	for baseURL, want := range map[string]string{
		"": "responses", "https://api.openai.com/v1/": "responses", "https://eu.api.openai.com/v1": "responses",
		"http://localhost:8080/v1": "chat", "https://api.openai.com.example/v1": "chat",
	} {
		t.Setenv("OPENAI_BASE_URL", "")
		given := defaultAPI(baseURL)
		t.Setenv("OPENAI_BASE_URL", baseURL)
		if inherited := defaultAPI(""); string(given) != want || inherited != given {
			t.Errorf("%q gave %s, and %s from the environment; want %s", baseURL, given, inherited, want)
		}
	}
}

func TestScript(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hello.yaml")
	if err := os.WriteFile(path, []byte("turns: [{say: hello}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	greet(t, "script:"+path, Settings{})
}

func TestMistakes(t *testing.T) {
	setKeys(t, "")
	for _, c := range []struct{ name, baseURL, want string }{
		{"small", "", "use openai:NAME"},
		{"openai:", "", "needs a provider and a name"},
		{"gemini:pro", "", `unknown model provider "gemini"`},
		{"OpenAI:small", "", "set OPENAI_API_KEY"},
		{"anthropic:claude", "", "set ANTHROPIC_API_KEY"},
		{"openai:m", "models.example:8080", "must start with http://"},
		{"openai:m", "https://me:hunter2@models.example", "put the key in OPENAI_API_KEY"},
		{"script:absent.yaml", "", "absent.yaml"},
	} {
		m, err := Open(c.name, Settings{BaseURL: c.baseURL})
		if m != nil || err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q, %q) = %v, %v; want an error with %q", c.name, c.baseURL, m, err, c.want)
		}
	}
}
