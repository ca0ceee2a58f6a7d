package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

const redrawEvery = 100 * time.Millisecond

// CanRedraw reports whether stderr can show live lines.
func (s *Screen) CanRedraw() bool { return s.ErrIsTerminal && os.Getenv("TERM") != "dumb" }

// Live keeps what lines returns below all other output, until stop is called. Without CanRedraw it does nothing.
func (s *Screen) Live(lines func() []string) (stop func()) {
	if !s.CanRedraw() {
		return func() {}
	}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for {
			select {
			case <-time.After(redrawEvery):
				s.draw(lines())
			case <-stopped:
				s.draw(nil)
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
	})
}

// draw keeps within the window, since lines that wrap or scroll away could not be erased.
func (s *Screen) draw(lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine && !s.outIsFile {
		return // the cursor is in the middle of streamed text
	}
	_ = s.out.Flush()
	width, height := size(s.stderr)
	lines = lines[max(len(lines)-(height-1), 0):]
	var frame strings.Builder
	frame.WriteString(eraser(s.drawn))
	for _, line := range lines {
		frame.WriteString(Line(line, width-1) + "\n")
	}
	s.drawn = len(lines)
	_, _ = io.WriteString(s.stderr, frame.String())
}

func (s *Screen) erase() {
	if s.drawn > 0 {
		_, _ = io.WriteString(s.stderr, eraser(s.drawn))
		s.drawn = 0
	}
}

// eraser moves the cursor up over the given lines, and clears all below it.
func eraser(lines int) string {
	if lines == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", lines)
}
