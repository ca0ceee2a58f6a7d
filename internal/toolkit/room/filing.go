package room

import "sync"

// Filing counts one tool's results that found no room, and are still in memory on their way to a file.
// The zero Filing is ready for use.
type Filing struct {
	mu    sync.Mutex
	count int
	// done is closed when the count falls to zero.
	done chan struct{}
}

// Wait returns once there are none, so that tries do not make results faster than the disk takes them.
func (f *Filing) Wait() {
	for {
		f.mu.Lock()
		count, done := f.count, f.done
		f.mu.Unlock()
		if count == 0 {
			return
		}
		<-done
	}
}

func (f *Filing) begin() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count == 0 {
		f.done = make(chan struct{})
	}
	f.count++
}

func (f *Filing) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.count--
	if f.count == 0 {
		close(f.done)
	}
}
