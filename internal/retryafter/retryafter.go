// Package retryafter reads the HTTP header Retry-After.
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

var seconds = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)

// Parse returns the wait that a header asks for, in seconds or as a date, up to ten years.
// A header that is empty, malformed or in the past asks for none.
func Parse(header string, now time.Time) time.Duration {
	header = strings.TrimSpace(header)
	if seconds.MatchString(header) {
		n, _ := strconv.ParseFloat(header, 64) // out of range, n is +Inf
		return time.Duration(min(n, longest.Seconds()) * float64(time.Second))
	}
	date, err := http.ParseTime(header)
	if err != nil {
		return 0
	}
	return min(max(date.Sub(now), 0), longest)
}
