package secrets

import (
	"slices"
	"sync"
)

// A Memory keeps this many secrets in all, and of each scope. A source may make a new one for every try.
const (
	mostRemembered = 1024
	mostOfAScope   = 64
)

// Memory holds the secrets that were last given to a tool, a session or a server.
// The zero Memory is empty. It is safe for concurrent use.
type Memory struct {
	mu sync.Mutex
	// known has the newest first. It is replaced, and never changed.
	known Known
}

// Known returns the secrets of every scope.
func (m *Memory) Known() Known {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.known)
}

func (m *Memory) add(newest *secret) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.known) > 0 && m.known[0].equal(newest) {
		return
	}
	kept, ofScope := append(make(Known, 0, len(m.known)+1), newest), 1
	for _, s := range m.known {
		if s.scope == newest.scope {
			if s.value == newest.value || ofScope == mostOfAScope {
				continue
			}
			ofScope++
		}
		kept = append(kept, s)
	}
	m.known = kept[:min(len(kept), mostRemembered)]
}
