package config_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/redistest"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestMistakesAboutSecrets(t *testing.T) {
	const with = "\nsecrets: {dir: keys}"
	for text, want := range map[string]string{
		`secrets:`:                        "either a dir",
		`secrets: {dir: a, command: [b]}`: "either a dir",
		`secrets: {dir: ""}`:              "expected a folder",
		`secrets: {command: []}`:          "needs a program",
		`secrets: {command: vault get}`:   "no shell splits",
		`tools: {t: {description: d, command: [echo, "{{secret.}}"]}}` + with:                       "name of a secret",
		`tools: {t: {description: d, command: ["{{secret.a}}"]}}` + with:                            "program's name",
		`tools: {t: {description: d, command: [date], serial: "{{secret.a}}"}}` + with:              "cannot hold {{secret.NAME}}",
		`mcpServers: {s: {command: x, session: "{{secret.a}}"}}` + with:                             "cannot hold {{secret.NAME}}",
		`mcpServers: {s: {command: x, env: {K: "{{secret.a}}"}}}` + with:                            `add session: "{{call.scope}}"`,
		`mcpServers: {s: {command: "{{secret.a}}", session: "{{call.scope}}"}}` + with:              "program's name",
		`mcpServers: {s: {url: "https://{{secret.a}}.example/", session: "{{call.scope}}"}}` + with: "only after its host",
		`mcpServers: {s: {command: x, env: {K: "{{secret.a}}"}}}`:                                   "<nil>",
	} {
		if got := loadError(t, text); !strings.Contains(got, want) {
			t.Errorf("%s\ngave %s, want %s", text, got, want)
		}
	}
}

// tenants is a worker of a config file, with all that it writes to.
type tenants struct {
	*pooltest.Fleet
	dir, brokerDir, redisURL string
	stop                     func()
}

func serveTenants(t *testing.T, file string, more ...*tools.Tool) *tenants {
	s := &tenants{dir: t.TempDir(), brokerDir: t.TempDir(), redisURL: redistest.Start(t).URL}
	broker := natstest.Start(t, func(o *natsserver.Options) { o.StoreDir = s.brokerDir })
	s.Fleet = pooltest.FleetOn(t, broker, protocol.Settings{Lease: 10 * time.Second})
	s.write(config.DefaultPath, file)
	s.write("keys/.keep", "")
	loaded, err := config.Load(filepath.Join(s.dir, config.DefaultPath))
	s.Must(err)
	logFile, err := os.Create(filepath.Join(s.dir, "log"))
	s.Must(err)
	log := zerolog.New(logFile)
	shared, err := cache.NewRedis(s.redisURL, log)
	s.Must(err)
	ctx, stopServers := context.WithCancel(context.Background())
	sets := make(chan []*tools.Tool, 8)
	var servers sync.WaitGroup
	servers.Go(func() { loaded.RunServers(ctx, log, func(set []*tools.Tool) { sets <- set }) })
	w := s.Start(worker.Config{Tools: append(<-sets, more...), Secrets: loaded.Secrets, Cache: shared, Log: log, EndSessionsAtStop: true})
	s.stop = sync.OnceFunc(func() {
		err := w.Stop()
		stopServers()
		servers.Wait()
		broker.Stop()
		s.Must(errors.Join(err, shared.Close(), logFile.Close()))
	})
	t.Cleanup(s.stop)
	return s
}

func (s *tenants) write(path, text string) {
	path = filepath.Join(s.dir, path)
	s.Must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

// traces stops everything, and returns what is left in each place.
func (s *tenants) traces() map[string]string {
	s.stop()
	found := map[string]string{}
	for place, root := range map[string]string{"broker": s.brokerDir, "log": filepath.Join(s.dir, "log")} {
		s.Must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			found[place] += string(data)
			return err
		}))
	}
	options, err := redis.ParseURL(s.redisURL)
	s.Must(err)
	client := redis.NewClient(options)
	defer client.Close()
	for _, key := range client.Keys(s.Ctx, "*").Val() {
		found["redis"] += fmt.Sprintln(key, client.Get(s.Ctx, key).Val(), client.HGetAll(s.Ctx, key).Val())
	}
	return found
}

// echoServer answers /mcp as an MCP server whose tool says what Authorization it has had, and else echoes the request.
func echoServer(t *testing.T) (url string, lastKey *atomic.Value) {
	lastKey = new(atomic.Value)
	var first sync.Map
	echo := mcp.NewServer(&mcp.Implementation{Name: "echo"}, nil)
	echo.AddTool(&mcp.Tool{Name: "echo", InputSchema: map[string]any{"type": "object"}}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		key := r.Extra.Header.Get("Authorization")
		lastKey.Store(key)
		firstKey, _ := first.LoadOrStore(r.Session, key)
		return &mcp.CallToolResult{StructuredContent: map[string]any{"now": key, "first": firstKey}}, nil
	})
	routes := http.NewServeMux()
	routes.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return echo }, nil))
	routes.HandleFunc("/{status}", func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("Authorization")
		lastKey.Store(key)
		body, _ := io.ReadAll(r.Body)
		if r.PathValue("status") == "refuse" {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, strings.Repeat(".", 2040), key) // the quote ends within it
		}
		fmt.Fprintln(w, r.URL, key, string(body), base64.StdEncoding.EncodeToString([]byte("ann:"+key)))
	})
	endpoint := httptest.NewServer(routes)
	t.Cleanup(endpoint.Close)
	return endpoint.URL, lastKey
}

const echoingTools = `
secrets: {dir: keys}
x-echo: &echo {description: Echo., env: {KEY: "{{secret.key}}"}}
tools:
  say: {<<: *echo, command: [echo, "{{word}}", "{{secret.key}}"], effect: read_only, cache: 1h}
  fail:
    <<: *echo
    command: [sh, -c, 'printf "{\"message\":\"%s\",\"checkpoint\":[\"%s\"]}\n" "$KEY" "$KEY" >>"$TOOLPOOL_REPORT"; printf "%s%2040s" "$KEY" . >&2; exit 1']
  park: {<<: *echo, command: [sh, -c, 'echo "parked with $KEY"'], callback: true}
  request:
    description: Echo.
    http: {url: "ENDPOINT/{{status}}?key={{secret.key}}", headers: {Authorization: "{{secret.key}}"}, body: ["{{secret.key}}"]}
mcpServers:
  remote: {url: "ENDPOINT/mcp?key={{secret.key}}", headers: {Authorization: "{{secret.key}}"}, session: "{{call.scope}}"}
  local:
    command: sh
    args: [-c, 'echo "starting with $1" >&2; exec "$0"', PROGRAM, "{{secret.key}}"]
    env: {TOOLPOOL_TEST_MCP: plain, KEY: "{{secret.key}}"}
    session: "{{call.scope}}"
`

// The keys hold what a URL escapes, and start and end with what no encoding of text changes.
const firstKey, secondKey = "Zq7Xw3Hn/5Rt+8 =&Vj3Kp9Yb", "Gf4Ld0Tz/7Qa+3 =&Ws6Ux1Ne"

func echoingGoTools(lateMayAnswer <-chan struct{}) []*tools.Tool {
	withKey := func(name string, use func(context.Context, string) protocol.Result, opts ...tools.Option) *tools.Tool {
		return tools.New(name, "Echo.", func(ctx context.Context, _ struct{}) (protocol.Result, error) {
			key, err := tools.Secret(ctx, "key")
			if err != nil {
				return protocol.Result{}, err
			}
			return use(ctx, key), nil
		}, opts...)
	}
	sessions := tools.NewSessions(tools.SessionConfig{Kind: "go", Key: "{{call.scope}}"},
		func(ctx context.Context, _ tools.Session) (string, error) { return tools.Secret(ctx, "key") }, nil)
	state := func(ctx context.Context, _ struct{}) (string, error) { return sessions.State(ctx) }
	return []*tools.Tool{
		withKey("fields", func(_ context.Context, key string) protocol.Result {
			quoted, _ := json.Marshal(key)
			return protocol.Result{Content: key, Value: quoted, Artifact: quoted, Parts: []protocol.Part{{MediaType: "text/plain", Name: key, Data: []byte(key)}}}
		}),
		withKey("panic", func(_ context.Context, key string) protocol.Result { panic(key) }),
		withKey("late", func(_ context.Context, key string) protocol.Result {
			<-lateMayAnswer
			return protocol.Result{Content: "late with " + key}
		}, tools.Timeout(time.Second)),
		tools.New("open", "Echo.", state, sessions.Option()),
		tools.New("recall", "Echo.", state, sessions.Option()),
	}
}

func TestAnEchoedSecretIsStoredNowhere(t *testing.T) {
	t.Parallel()
	endpoint, lastKey := echoServer(t)
	lateMayAnswer := make(chan struct{})
	s := serveTenants(t, strings.NewReplacer("ENDPOINT", endpoint, "PROGRAM", os.Args[0]).Replace(echoingTools), echoingGoTools(lateMayAnswer)...)
	acme := pool.Options{Scope: "acme"}
	calls := []struct{ tool, args, want string }{
		{"say", `{"word":"an-ordinary-word {{secret.key}}"}`, "an-ordinary-word {{secret.key}} [hidden]"},
		{"fail", `{}`, "...[hidden]"},
		{"request", `{"status":"ok"}`, `/ok?key=[hidden] [hidden] ["[hidden]"] YW5uO`},
		{"request", `{"status":"refuse"}`, ".[hidden]"},
		{"remote_echo", `{}`, `{"first":"[hidden]","now":"[hidden]"}`},
		{"local_env", `{}`, "KEY=[hidden]"},
		{"fields", `{}`, "[hidden]"},
		{"panic", `{}`, "crashed"},
		{"open", `{}`, "[hidden]"},
		{"recall", `{}`, "[hidden]"},
	}
	for _, key := range []string{firstKey, secondKey} { // the open sessions go on echoing the first
		s.write("keys/acme/key", key+"\n")
		for _, c := range calls {
			lastKey.Store(key)
			if got := s.Do(c.tool, c.args, acme); !strings.Contains(got.Content, c.want) || lastKey.Load() != key {
				t.Errorf("%s sent %s, and gave %s", c.tool, lastKey.Load(), got.Content)
			}
		}
	}
	late := s.Do("late", `{}`, acme)
	close(lateMayAnswer)
	parked := s.Do("park", `{}`, pool.Options{Scope: "acme", Detach: true})
	for key, want := range map[protocol.Key]string{late.Key: "late with [hidden]", parked.Key: "parked with [hidden]"} {
		pooltest.Eventually(t, want, func() bool {
			events, _ := json.Marshal(s.Events(key))
			return strings.Contains(string(events), want)
		})
	}

	// Neither another scope's secret nor that of no scope stands in for a missing one, and an open session loses a removed one.
	s.write("keys/key", firstKey)
	for _, c := range calls {
		got := s.Do(c.tool, c.args, pool.Options{Scope: "bolt"})
		if got.Error == nil || got.Error.Kind != protocol.KindDenied || !got.Error.NoEffect || got.Attempts != 1 {
			t.Errorf("without its secret, %s gave %+v", c.tool, got)
		}
	}
	s.write("keys/acme/key", "")
	pooltest.Want(t, s.Do("local_env", `{}`, acme), "denied")

	controls := map[string][]string{
		"broker": {"an-ordinary-word", `"checkpoint":["[hidden]"]`, base64.StdEncoding.EncodeToString([]byte("[hidden]"))},
		"redis":  {"an-ordinary-word"},
		"log":    {"starting with [hidden]", "panic: [hidden]"},
	}
	traces := s.traces()
	for place, ordinary := range controls {
		for _, text := range ordinary {
			if !strings.Contains(traces[place], text) {
				t.Errorf("the search of the %s does not find %s, so it proves nothing", place, text)
			}
		}
		for _, key := range []string{firstKey, secondKey} {
			encoded := func(before string) string { return base64.StdEncoding.EncodeToString([]byte(before + key))[8:20] }
			if slices.ContainsFunc([]string{key[:6], key[len(key)-6:], encoded(""), encoded("ann:")}, func(piece string) bool { return strings.Contains(traces[place], piece) }) {
				t.Errorf("the %s holds some of %s", place, key)
			}
		}
	}
}

func TestASideEffectWaitsOutAFailingSecretsCommand(t *testing.T) {
	t.Parallel()
	endpoint, lastKey := echoServer(t)
	s := serveTenants(t, `
secrets: {command: [sh, -c, 'if [ -z "$1" ] || mkdir failed; then exit 1; elif mkdir hung; then sleep 600; fi; echo "$1-$2"', sh]}
mcpServers:
  remote: {url: "`+endpoint+`/mcp", headers: {Authorization: "{{secret.key}}"}, session: "{{call.scope}}", retry: {delay: 1ms}}
tools:
  pay: {description: Pay., command: [sh, -c, 'echo "$0" >>paid; cat paid | tr a-z A-Z', "{{secret.key}}"], timeout: 2s, retry: {delay: 1ms, attempts: 9}}
`)
	if got := s.Do("pay", `{}`, pool.Options{Scope: "acme"}); got.Content != "ACME-KEY" || got.Attempts < 3 {
		t.Errorf("got %+v", got)
	}
	// The command always fails for no scope, which must not keep a server from listing its tools.
	if got := s.Do("remote_echo", `{}`, pool.Options{Scope: "bolt"}); lastKey.Load() != "bolt-key" {
		t.Errorf("got %+v", got)
	}
}

func TestWithoutSecretsThePlaceholderNamesAnArgument(t *testing.T) {
	path := filepath.Join(t.TempDir(), config.DefaultPath)
	err := os.WriteFile(path, []byte(`tools: {say: {description: Say., command: [echo, "{{secret.key}}"]}}`), 0o600)
	loaded, loadErr := config.Load(path)
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	if got, err := loaded.Tools[0].Invoke(t.Context(), `{"secret.key":"typed"}`); got.Content != "typed" {
		t.Errorf("got %q, %v", got.Content, err)
	}
}
