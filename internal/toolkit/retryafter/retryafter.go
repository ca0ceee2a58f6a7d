// Package retryafter reads how long an HTTP response asks its client to wait.
package retryafter

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// longest outlasts any deadline, and leaves room to add to it without overflow.
const longest = 10 * 365 * 24 * time.Hour

var number = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)

// From returns the wait in Retry-After-Ms or else in Retry-After, up to ten years. A header that is
// empty, malformed or in the past asks for none.
func From(header http.Header) time.Duration {
	if wait, ok := count(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait
	}
	if wait, ok := count(header.Get("Retry-After"), time.Second); ok {
		return wait
	}
	date, err := http.ParseTime(strings.TrimSpace(header.Get("Retry-After")))
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date")) // the server's clock, which may differ from ours
	if err != nil {
		now = time.Now()
	}
	return min(max(date.Sub(now), 0), longest)
}

func count(text string, unit time.Duration) (time.Duration, bool) {
	text = strings.TrimSpace(text)
	n, _ := strconv.ParseFloat(text, 64) // out of range, n is +Inf
	return time.Duration(min(n*float64(unit), float64(longest))), number.MatchString(text)
}
