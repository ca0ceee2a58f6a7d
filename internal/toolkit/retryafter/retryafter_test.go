package retryafter_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/retryafter"
)

func TestRetryAfter(t *testing.T) {
	const tenYears = 10 * 365 * 24 * time.Hour
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, " 86400 ": 24 * time.Hour, "1.5": 1500 * time.Millisecond,
		"": 0, "-3": 0, "soon": 0, "NaN": 0, "1e9": 0,
		strings.Repeat("9", 400):        tenYears,
		"Tue, 01 Jan 2030 12:01:30 GMT": 90 * time.Second,
		"Tue Jan  1 12:00:05 2030":      5 * time.Second,
		"Tue, 01 Jan 2030 11:00:00 GMT": 0,
		"Fri, 31 Dec 9999 23:59:59 GMT": tenYears,
	} {
		if got := retryafter.From(http.Header{"Retry-After": {header}, "Date": {"Tue, 01 Jan 2030 12:00:00 GMT"}}); got != want {
			t.Errorf("%q gave %v, want %v", header, got, want)
		}
	}
}

func TestMillisecondsComeFirst(t *testing.T) {
	for header, want := range map[string]time.Duration{"6000": 6 * time.Second, "0.5": 500 * time.Microsecond, "soon": time.Second} {
		if got := retryafter.From(http.Header{"Retry-After-Ms": {header}, "Retry-After": {"1"}}); got != want {
			t.Errorf("%q gave %v, want %v", header, got, want)
		}
	}
}
