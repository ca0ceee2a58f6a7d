package api

import (
	"context"
	"encoding/json"
	"mime"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/server/access"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	ndjson = "application/x-ndjson"
	// gatherTime is how long a line may wait for those of other calls, which spares both sides a system call for each.
	gatherTime = 3 * time.Millisecond
)

// line is one line of a streamed answer. It has one of Stored, Progress, Result and Error.
type line struct {
	Batch    int                `json:"batch"`
	Index    *int               `json:"index,omitempty"`
	ID       string             `json:"id,omitempty"`
	Stored   bool               `json:"stored,omitempty"`
	Progress *protocol.Progress `json:"progress,omitempty"`
	Result   *protocol.Result   `json:"result,omitempty"`
	Error    *failure           `json:"error,omitempty"`
	Status   int                `json:"status,omitempty"`

	// ticket and err become Result and Error as the line is written, so that only one large result is in memory.
	ticket *dispatch.Ticket
	err    error
}

func acceptsLines(r *http.Request) bool {
	for accepted := range strings.SplitSeq(strings.Join(r.Header.Values("Accept"), ","), ",") {
		if kind, options, _ := mime.ParseMediaType(accepted); kind == ndjson && options["q"] != "0" {
			return true
		}
	}
	return false
}

// submitStreaming runs each batch on its own, and writes what happens to them as it comes.
func (s *server) submitStreaming(w http.ResponseWriter, r *http.Request) error {
	batches, shared, err := readBatches(r)
	if err != nil {
		return err
	}
	storing, done := s.submitContext(r)
	defer done()
	waiting, stopWaiting := context.WithCancel(r.Context())
	out := lineWriter{server: s, w: w, r: r, shared: shared, gathers: shared || len(batches[0].requests) > 1}
	lines := make(chan line, 1024)
	var running sync.WaitGroup
	for number, b := range batches {
		running.Go(func() {
			err := b.err
			if err == nil {
				err = s.runBatch(storing, waiting, number, b, lines)
			}
			if err != nil {
				lines <- line{Batch: number, err: err}
			}
		})
	}
	go func() {
		running.Wait()
		close(lines)
	}()
	err = out.writeAll(lines)
	stopWaiting()
	for range lines { //nolint:revive // the batches must be able to end
	}
	return err
}

func (s *server) runBatch(storing, waiting context.Context, number int, b batch, lines chan<- line) error {
	about := func(key protocol.Key) line {
		_, index := key.Position()
		return line{Batch: number, Index: &index}
	}
	part := access.Part{Requests: b.requests, Options: b.opts, First: b.first}
	part.OnStored = func(id string) { lines <- line{Batch: number, ID: id, Stored: true} }
	part.OnAnswer = func(key protocol.Key, ticket *dispatch.Ticket) {
		answer := about(key)
		answer.ticket = ticket
		lines <- answer
	}
	part.Options.OnUpdate = func(update protocol.Update) {
		if update.Warning != "" {
			s.log.Warn().Msg(update.Warning)
		}
		if update.Progress != nil && update.Result == nil {
			report := about(update.Key)
			report.Progress = new(*update.Progress)
			report.Progress.Key = update.Key
			offer(lines, report) // a client that is behind misses reports, and never a result
		}
	}
	return s.pool.RunPart(storing, waiting, part)
}

// lineWriter writes a streamed answer. A write that fails ends the request's context.
type lineWriter struct {
	*server
	w http.ResponseWriter
	r *http.Request
	// shared says that the body was a list of batches, so that no batch's error is the request's.
	shared bool
	begun  bool
	// gathers says that the request has several calls. A lone call's lines are sent at once.
	gathers bool
}

// writeAll returns an error only if it has written nothing.
func (o *lineWriter) writeAll(lines <-chan line) error {
	silence := time.NewTicker(min(2*o.public.Settings().Lease, longestSilence))
	defer silence.Stop()
	var gathered <-chan time.Time
	for {
		select {
		case <-gathered:
			gathered = nil
			o.flush()
			continue
		case l, open := <-lines:
			if !open {
				o.begin()
				return nil
			}
			if l.err != nil && !o.shared && !o.begun {
				return l.err
			}
			o.write(l)
			if l.ticket != nil && !o.gathers {
				continue // the end of the answer follows at once
			}
		case <-silence.C:
			o.encode(struct{}{})
		}
		switch {
		case !o.gathers:
			o.flush()
		case gathered == nil:
			gathered = time.After(gatherTime)
		}
	}
}

func (o *lineWriter) flush() { _ = http.NewResponseController(o.w).Flush() }

func (o *lineWriter) write(l line) {
	if l.ticket != nil {
		result, err := l.ticket.Result(o.r.Context())
		l.Result, l.err = &result, err
	}
	if l.err != nil {
		status, why := o.explain(o.r, l.err)
		l = line{Batch: l.Batch, Status: status, Error: &why}
	}
	o.encode(l)
}

func (o *lineWriter) encode(value any) {
	o.begin()
	encoder := json.NewEncoder(o.w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only a client that has left misses it
}

func (o *lineWriter) begin() {
	if !o.begun {
		o.w.Header().Set("Content-Type", ndjson)
		o.w.Header().Set("X-Accel-Buffering", "no")
		o.begun = true
	}
}
