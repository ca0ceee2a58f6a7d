// Package modeltest runs fake OpenAI and Anthropic servers on loopback. They are strict: what the
// real ones refuse gets status 400 and fails the test, since lenient servers hide such faults.
package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Provider is the API that a server speaks.
type Provider string

// The providers.
const (
	OpenAI    Provider = "chat"
	Responses Provider = "responses"
	Anthropic Provider = "anthropic"
)

// Each runs a test once for each provider.
func Each(t *testing.T, test func(t *testing.T, provider Provider)) {
	t.Helper()
	for _, provider := range []Provider{OpenAI, Responses, Anthropic} {
		t.Run(string(provider), func(t *testing.T) { test(t, provider) })
	}
}

// dialect is what differs between providers.
type dialect struct {
	basePath, path string
	// read returns a request in neutral form, or the rule of this provider's own that it breaks.
	read func(body []byte) (Request, error)
	// events returns a reply's stream, and how many of its events a broken stream sends.
	events  func(Reply) (events []string, partial int)
	failure func(status int, message string) object
}

// Server is a fake provider.
type Server struct {
	// URL is the base URL to give a client. Model, such as "openai:fake", and API go with it.
	URL, Model, API string

	t       testing.TB
	dialect dialect
	closing chan struct{}

	mu       sync.Mutex
	replies  []Reply
	requests []Request
}

// Start runs a server until the test ends. It gives the replies in order, one a request, and takes
// any key or none. A request past the last reply fails the test, unless that reply is a Func.
func Start(t testing.TB, provider Provider, replies ...Reply) *Server {
	t.Helper()
	s := &Server{Model: "openai:fake", API: string(provider), t: t, replies: replies, closing: make(chan struct{})}
	switch provider {
	case OpenAI:
		s.dialect = dialect{"/v1", "/v1/chat/completions", readChat, chatEvents, openAIFailure}
	case Responses:
		s.dialect = dialect{"/v1", "/v1/responses", readResponses, responsesEvents, openAIFailure}
	case Anthropic:
		s.Model, s.API = "anthropic:fake", ""
		s.dialect = dialect{"", "/v1/messages", readAnthropic, anthropicEvents, anthropicFailure}
	default:
		t.Fatalf("modeltest: unknown provider %q", provider)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+s.dialect.path, s.serve)
	server := httptest.NewServer(mux)
	s.URL = server.URL + s.dialect.basePath
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	return s
}

// Requests returns the valid requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	reply, err := s.answer(r.Header, body)
	if err != nil {
		s.t.Errorf("%s refused a request: %v\n%.2000s", s.Model, err, body)
		reply = Fail(http.StatusBadRequest, err.Error())
	}
	if reply.Status != 0 {
		s.refuse(w, reply)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, s.stream(reply)) // a client may leave at any time
	if reply.Fault == Stalls {
		_ = http.NewResponseController(w).Flush()
		select {
		case <-r.Context().Done():
		case <-s.closing:
		}
	}
}

func (s *Server) answer(header http.Header, body []byte) (Reply, error) {
	if s.API == "" && header.Get("Anthropic-Version") == "" {
		return Reply{}, errors.New("the header anthropic-version is required")
	}
	req, err := s.dialect.read(body)
	if err != nil {
		return Reply{}, err
	}
	if err := req.check(); err != nil {
		return Reply{}, err
	}
	req.Header, req.Body = header, body
	s.mu.Lock()
	n := len(s.requests)
	s.requests = append(s.requests, req)
	s.mu.Unlock()

	last := len(s.replies) - 1
	if last < 0 || n > last && s.replies[last].Func == nil {
		return Reply{}, fmt.Errorf("there is no reply for request %d", n+1)
	}
	reply := s.replies[min(n, last)]
	if reply.Func != nil {
		reply = reply.Func(req)
	}
	return reply, nil
}

func (s *Server) refuse(w http.ResponseWriter, reply Reply) {
	w.Header().Set("Content-Type", "application/json")
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(reply.Status)
	if reply.Raw == "" {
		reply.Raw = encode(s.dialect.failure(reply.Status, reply.Text))
	}
	_, _ = io.WriteString(w, reply.Raw)
}

func (s *Server) stream(reply Reply) string {
	if reply.Raw != "" {
		return reply.Raw
	}
	events, partial := s.dialect.events(reply)
	switch reply.Fault {
	case Dies, Stalls:
		events = events[:partial]
	case ErrorInStream:
		failure := s.dialect.failure(http.StatusInternalServerError, "backend gone")
		if s.API == string(Responses) {
			failure = responseFailed(partial, "backend gone")
		}
		events = append(events[:partial], event(failure))
	}
	return strings.Join(events, "")
}

type object = map[string]any

// event names itself after its type if it has one, as those of Messages and Responses do.
func event(data object) string {
	text := "data: " + encode(data) + "\n\n"
	if name, ok := data["type"].(string); ok {
		return "event: " + name + "\n" + text
	}
	return text
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
