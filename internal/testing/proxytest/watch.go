package proxytest

import (
	"regexp"
	"slices"
)

// longestMatch is how much of a client's earlier bytes is kept, for a match that spans two reads.
const longestMatch = 128

// Before calls hold whenever a client of a later connection sends something that matches pattern.
// The server gets that only after hold has returned.
func (p *Proxy) Before(pattern *regexp.Regexp, hold func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watch = watch{pattern: pattern, hold: hold}
}

// watch looks for a pattern in the bytes of one connection.
type watch struct {
	pattern *regexp.Regexp
	hold    func()
	tail    []byte
}

func (w *watch) see(data []byte) {
	if w.pattern == nil {
		return
	}
	seen := slices.Concat(w.tail, data)
	from := max(len(seen)-longestMatch, 0)
	if matches := w.pattern.FindAllIndex(seen, -1); matches != nil {
		w.hold()
		from = max(from, matches[len(matches)-1][1])
	}
	w.tail = seen[from:]
}
