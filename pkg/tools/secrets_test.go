package tools_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// askSecret returns what a tool with side effects gets for a secret.
func askSecret(ctx context.Context, source tools.SecretSource, scope, name string) (value string, err error) {
	tool := tools.New("ask", "Ask.", func(ctx context.Context, _ struct{}) (_ string, err error) {
		value, err = tools.Secret(ctx, name)
		return "", err
	})
	_, err = tool.Invoke(tools.WithCall(tools.WithSecrets(ctx, source), tools.Call{Call: protocol.Call{Scope: scope}}), "{}")
	return value, err
}

func TestSecretsAsPeopleSaveThem(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "secrets")
	for path, text := range map[string]string{
		"../key": "outside", "key": "of no scope", "acme/key": "plain", "acme/unix": "plain\n", "acme/windows": "\uFEFFplain\r\n\r\n",
		"acme/utf16": "\xff\xfeo\x00k\x00\r\x00\n\x00", "acme/lines": "a\r\nb\r\n", "acme/empty": "\n", "acme/nul": "a\x00b", "acme/latin": "caf\xe9",
		"acme/large": strings.Repeat("x", 16<<10+1), "acme/huge": strings.Repeat("x", 1<<20), "..2026/linked/key": "linked", "-f/key": "dashed", "bolt/other": "x",
	} {
		path = filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	// Kubernetes lays a volume out like this.
	if err := errors.Join(os.Symlink("..2026", filepath.Join(dir, "..data")), os.Symlink("..data/linked", filepath.Join(dir, "linked"))); err != nil {
		t.Fatal(err)
	}
	for kind, source := range map[string]tools.SecretSource{
		"dir":     tools.SecretsInDir(dir),
		"command": tools.SecretsFromCommand(dir, "sh", "-c", `[ ! -f "./$1/$2" ] || cat "./$1/$2"`, "sh"),
	} {
		for _, c := range []struct{ scope, name, want string }{
			{"acme", "key", "plain"}, {"acme", "unix", "plain"}, {"acme", "windows", "plain"}, {"acme", "utf16", "ok"}, {"acme", "lines", "a\nb"},
			{"", "key", "of no scope"}, {"linked", "key", "linked"},
			{"acme", "empty", ""}, {"acme", "nul", ""}, {"acme", "latin", ""}, {"acme", "large", ""}, {"acme", "huge", ""},
			{"bolt", "key", ""}, {"nobody", "key", ""}, {"key", "key", ""}, {"", "acme", ""}, {"", "acme/key", ""}, {"bolt", "../acme/key", ""},
			{"..", "key", ""}, {".", "key", ""}, {"bolt/../acme", "key", ""}, {"acme/", "key", ""}, {"acme\x00", "key", ""},
			{"-f", "key", ""}, {strings.Repeat("a", 300), "key", ""},
		} {
			got, err := askSecret(t.Context(), source, c.scope, c.name)
			if got != c.want || c.want == "" && (!errors.Is(err, tools.ErrNoSecret) || !protocol.Classify(err).NoEffect) {
				t.Errorf("%s: %.20q, %s gave %.20q, %v", kind, c.scope, c.name, got, err)
			}
		}
	}
}

func TestASourceThatFailsIsNoMissingSecret(t *testing.T) {
	for want, source := range map[string]tools.SecretSource{
		"exit status 3":  tools.SecretsFromCommand("", "sh", "-c", "echo Zq7Xw; echo Zq7Xw >&2; exit 3"),
		"no answer":      tools.SecretsFromCommand("", "sh", "-c", "sleep 600"),
		"cannot be read": tools.SecretsInDir(filepath.Join(t.TempDir(), "not mounted")),
		"panicked":       func(context.Context, string, string) (string, error) { panic("Zq7Xw") },
	} {
		limit := time.Minute
		if want == "no answer" {
			limit = 100 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		_, err := askSecret(ctx, source, "acme", "key")
		cancel()
		// The tool may have acted before it asked, so only it can say that a retry is safe.
		e, said := protocol.Classify(err), protocol.Classify(tools.NoEffect(err))
		if e.Kind != protocol.KindFailed || e.NoEffect || said.Kind != protocol.KindUnavailable || !strings.Contains(e.Message, want) || strings.Contains(e.Message, "Zq7Xw") {
			t.Errorf("want %s, got %+v", want, *e)
		}
	}
}
