package builtin_test

import (
	"testing"
	"testing/synctest"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/builtin"
)

func TestCurrentTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for args, want := range map[string]string{
			`{}`:                               "2000-01-01T00:00:00Z (Saturday, UTC)",
			`{"timezone": "America/New_York"}`: "1999-12-31T19:00:00-05:00 (Friday, America/New_York)",
		} {
			if got, err := builtin.CurrentTime().Invoke(t.Context(), args); err != nil || got.Content != want {
				t.Errorf("%s gave %q, %v; want %q", args, got.Content, err, want)
			}
		}
	})
}

func TestCurrentTimeRefusesUnknownZones(t *testing.T) {
	for _, zone := range []string{"Mars/Olympus", "Local", "../UTC"} {
		_, err := builtin.CurrentTime().Invoke(t.Context(), map[string]string{"timezone": zone})
		if err == nil || protocol.Classify(err).Kind != protocol.KindInvalidArgs {
			t.Errorf("%s gave %v", zone, err)
		}
	}
}

func TestBuiltinsAreReadOnlyAndUncached(t *testing.T) {
	for _, tool := range []*tools.Tool{builtin.Calculator(), builtin.CurrentTime()} {
		if spec := tool.Spec(); spec.Effect != protocol.ReadOnly || spec.Cache != 0 {
			t.Errorf("%s is %s, cached for %v", spec.Name, spec.Effect, spec.Cache)
		}
	}
}
