package cli_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/cli"
)

func TestASuggestedCommandNamesTheDomain(t *testing.T) {
	t.Setenv("NATS_URL", "nats://leaf")
	flags := cli.Flags{NATS: "nats://leaf", NATSDomain: "hub", DataDir: cli.DefaultDataDir, Pool: cli.DefaultPool}
	for variable, want := range map[string]string{"": "toolworker --nats-domain hub", "hub": "toolworker"} {
		t.Setenv("NATS_DOMAIN", variable)
		if got := flags.Suggest("toolworker"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
