package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// longestSilence is less than the time after which proxies commonly drop an idle stream.
const longestSilence = 15 * time.Second

// eventStream writes server-sent events. A write that fails ends the request's context.
type eventStream struct {
	w       http.ResponseWriter
	begun   bool
	written time.Time
}

// send keeps an event on one line, so that no text within it can pass for another event.
func (s *eventStream) send(id string, event any) {
	data, _ := json.Marshal(event) // it was read from JSON
	if id != "" {
		id = "id: " + id + "\n"
	}
	s.write(fmt.Sprintf("%sdata: %s\n\n", id, data))
}

func (s *eventStream) keepAlive() {
	if time.Since(s.written) > longestSilence {
		s.write(": waiting\n\n")
	}
}

func (s *eventStream) write(text string) {
	if !s.begun {
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
	s.begun, s.written = true, time.Now()
	fmt.Fprint(s.w, text)
	_ = http.NewResponseController(s.w).Flush()
}
