package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/summarized"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const summarizeName = "summarize"

// Summarizing says when a summary replaces older messages. Zero fields take defaults.
type Summarizing struct {
	// AfterTokens is the size of conversation, at about four bytes a token, that starts it. It defaults to 100,000.
	AfterTokens int
	// Keep is how many of the newest messages stay, as far as they fit in half of AfterTokens. It defaults to 20.
	// The last always stays, and a call is never parted from its result.
	Keep int
	// Model writes the summaries. It defaults to the agent's.
	Model model.Model
}

// Summarize shows the model a stored summary in place of a long conversation's older messages. It also makes
// one when a provider says that the conversation is too long, and then asks once more. The runs keep every message.
//
// Summaries are asked for through the middleware after it, so list it before ClearToolResults, ModelFallback and
// ModelRetry, and before any that adds or removes a request's messages. It needs a pool of format 2.
func Summarize(when Summarizing) Middleware {
	return Middleware{Name: summarizeName, WrapModelCall: func(ctx context.Context, req ModelRequest, next ModelHandler) (protocol.Message, error) {
		d := driverFrom(ctx)
		if d == nil || when.AfterTokens < 0 || when.Keep < 0 {
			return protocol.Message{}, errors.New("summarize needs its run's context, and limits that are not negative")
		}
		s := &summarizer{driver: d, req: req, next: next, keep: cmp.Or(when.Keep, 20), model: cmp.Or(when.Model, req.Model)}
		return s.ask(ctx, cmp.Or(when.AfterTokens, 100_000))
	}}
}

// summarizer serves one request to the model.
type summarizer struct {
	driver *driver
	req    ModelRequest
	next   ModelHandler
	keep   int
	model  model.Model
}

func (s *summarizer) ask(ctx context.Context, limit int) (protocol.Message, error) {
	sent, stored := s.req.Messages, s.req.Run.Messages
	if len(sent) < len(stored) || !slices.EqualFunc(sent[:len(stored)], stored, func(a, b protocol.Message) bool { return a.Role == b.Role }) {
		return protocol.Message{}, errors.New("a middleware has added or removed messages before summarize: list summarize first")
	}
	if _, err := s.shrink(ctx, limit); err != nil {
		return protocol.Message{}, err
	}
	message, refusal := s.send(ctx)
	if !errors.Is(refusal, model.ErrContextTooLong) {
		return message, refusal
	}
	shrunk, err := s.shrink(ctx, min(limit, estimateTokens(s.shown()))/2)
	if err != nil || !shrunk {
		return message, errors.Join(refusal, err)
	}
	return s.send(ctx)
}

// send asks the model for its turn, with the summary that holds now.
func (s *summarizer) send(ctx context.Context) (protocol.Message, error) {
	covered, instead, kept := s.parts()
	req := s.req
	req.Messages = slices.Concat(instead, kept)
	return s.next(summarized.With(ctx, covered, instead), req)
}

// shrink summarizes a conversation that is past limit tokens, piece by piece, and reports whether it could.
func (s *summarizer) shrink(ctx context.Context, limit int) (shrunk bool, _ error) {
	s.driver.summarizing.Lock()
	defer s.driver.summarizing.Unlock()
	if estimateTokens(s.shown()) <= limit {
		return false, nil
	}
	keepFrom := s.keepFrom(limit / 2)
	for room := limit; ; {
		last, from := s.driver.lastSummary()
		if from >= keepFrom || shrunk && estimateTokens(s.shown()) <= limit/2 {
			return shrunk, nil
		}
		text, covered, err := s.write(ctx, last.Text, s.req.Messages[from:keepFrom], room)
		if errors.Is(err, model.ErrContextTooLong) && room > minRoomTokens {
			room /= 2
			continue
		}
		if err == nil {
			err = s.driver.storeSummary(ctx, text, from+covered, len(s.req.Run.Messages))
		}
		if err != nil {
			return shrunk, fmt.Errorf("summarizing the conversation: %w", err)
		}
		shrunk = true
	}
}

// keepFrom returns the position of the first message that stays. Those that this step has added are not
// stored yet, and might not be added again after a kill, so they stay.
func (s *summarizer) keepFrom(tokens int) int {
	s.driver.storing.Lock()
	stored := len(s.driver.rec.messages)
	s.driver.storing.Unlock()
	messages := s.req.Messages
	from := len(messages)
	for i, message := range slices.Backward(messages) {
		tokens -= estimateTokens(messages[i : i+1])
		if !canStart(message) || i > stored {
			continue
		}
		if from < len(messages) && (tokens < 0 || len(messages)-from >= s.keep) {
			break
		}
		from = i
	}
	return from
}

// canStart reports whether a message can be the first after a summary. A result cannot, as its call comes before it.
func canStart(message protocol.Message) bool { return message.Role != protocol.RoleTool }

// shown returns the messages for the model. They change only with a new summary, which keeps prompt caches warm.
func (s *summarizer) shown() []protocol.Message {
	_, instead, kept := s.parts()
	return slices.Concat(instead, kept)
}

// parts returns the messages that the summary covers, those that the model reads instead, and those that stay.
func (s *summarizer) parts() (covered, instead, kept []protocol.Message) {
	summary, end := s.driver.lastSummary()
	messages := s.req.Messages
	if summary.Text == "" {
		return nil, nil, messages
	}
	kept = slices.Clone(messages[end:])
	for i := range min(summary.Kept, len(kept)) {
		if strings.HasPrefix(kept[i].Model, "anthropic:") { // its thinking is bound to the messages that came before it
			kept[i].Raw = nil
		}
	}
	return messages[:end], standIns(summary.Text, messages[end-summary.Covers:end], kept), kept
}

func (a *Agent) summarizes() bool { return slices.Contains(a.names, summarizeName) }
