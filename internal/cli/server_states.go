package cli

import (
	"slices"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/config"
)

// serverStates knows which MCP servers are down, even those that have never offered a tool.
type serverStates struct {
	mu   sync.Mutex
	down []error // in the file's order, and nil for a server that is up
}

// watch returns a copy of file whose servers report to s.
func (s *serverStates) watch(file *config.Config) *config.Config {
	watched := *file
	watched.Servers, s.down = slices.Clone(file.Servers), make([]error, len(file.Servers))
	for i := range watched.Servers {
		watched.Servers[i].OnState = func(down error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.down[i] = down
		}
	}
	return &watched
}

func (s *serverStates) missing() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.down), func(down error) bool { return down == nil })
}
