package orchestrator

import (
	"testing"
	"time"
)

func TestTimesAreTakenAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 2*60*60))
	for text, want := range map[string]string{
		"2h": "2026-03-01 08:00:00", "7d ago": "2026-02-22 10:00:00", "Yesterday": "2026-02-27 22:00:00",
		"2026-01-31": "2026-01-30 22:00:00", "2026-01-31 09:30": "2026-01-31 07:30:00",
		"2026-01-31t09:30:05.5z": "2026-01-31 09:30:05", "2026-01-31T09:30:00-05:00": "2026-01-31 14:30:00",
		"": "", "2026": "", "01/02/2026": "", "2026-02-30": "", "-2h": "",
	} {
		at, err := parseMoment(text, now)
		if got := at.UTC().Format(time.DateTime); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q gives %s and %v, want %q", text, got, err, want)
		}
	}
}
