package store

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// message is a message as a stream holds it.
type message struct {
	Subject string    `json:"subject"`
	Seq     uint64    `json:"seq"`
	Data    []byte    `json:"data"`
	Time    time.Time `json:"time"`
}

// query picks one message: the last on a subject, or the next from a sequence or a time.
type query struct {
	Last  string    `json:"last_by_subj,omitempty"`
	Next  string    `json:"next_by_subj,omitempty"`
	Seq   uint64    `json:"seq,omitempty"`
	Since time.Time `json:"start_time,omitzero"`
	// bytes is about the size of the message, if that is known to be large.
	bytes int
}

// get asks twice before it believes that there is no such message: the broker says so also when
// a shutdown closes the stream under the read.
func (s *link) get(ctx context.Context, from stream, q query) (message, error) {
	var got struct {
		status
		Message message `json:"message"`
	}
	subject := "STREAM.MSG.GET." + s.name(from)
	err := s.apiPaced(ctx, subject, q, &got, q.bytes)
	if errors.Is(err, ErrNotFound) {
		err = s.apiPaced(ctx, subject, q, &got, q.bytes)
	}
	return got.Message, err
}

// scan yields the messages that match filter, in order, from sequence seq on.
func (s *link) scan(ctx context.Context, from stream, filter string, seq uint64) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		for next := max(seq, 1); ; {
			msg, err := s.get(ctx, from, query{Next: filter, Seq: next})
			if errors.Is(err, ErrNotFound) || !yield(msg, err) || err != nil {
				return
			}
			next = msg.Seq + 1
		}
	}
}

type stored struct {
	status
	Seq uint64 `json:"seq"`
}

// readPlain reads the usual answer to a write, {"stream":"NAME","seq":1}, and reports false for any other.
func (s *stored) readPlain(answer []byte) bool {
	rest, named := bytes.CutPrefix(answer, []byte(`{"stream":"`))
	_, rest, _ = bytes.Cut(rest, []byte(`"`))
	rest, numbered := bytes.CutPrefix(rest, []byte(`,"seq":`))
	digits, closed := bytes.CutSuffix(rest, []byte("}"))
	if !named || !numbered || !closed {
		return false
	}
	seq, err := strconv.ParseUint(string(digits), 10, 64)
	s.Seq = seq
	return err == nil
}

// firstOnSubject is shared by the many writes that expect no earlier message. Nothing may change it.
var firstOnSubject = nats.Header{jetstream.ExpectedLastSubjSeqHeader: {"0"}}

// after returns a message that is stored only if last is still its subject's last sequence.
func after(last uint64, subject string, data []byte) *nats.Msg {
	header := firstOnSubject
	if last > 0 {
		header = nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(last, 10)}}
	}
	return &nats.Msg{Subject: subject, Data: data, Header: header}
}

// afterAny is after for the last sequence of all the subjects that match filter.
func afterAny(last uint64, filter, subject string, data []byte) *nats.Msg {
	header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(last, 10)}, jetstream.ExpectedLastSubjSeqSubjHeader: {filter}}
	return &nats.Msg{Subject: subject, Data: data, Header: header}
}

// put stores a message whatever came before it. A lost reply may store it twice.
func (s *link) put(ctx context.Context, subject string, data []byte) error {
	return s.send(&nats.Msg{Subject: subject, Data: data}).await(ctx, &stored{})
}

// swap stores a message if last is still its subject's last sequence, and else returns ErrLost.
// data must differ from any other writer's: that is how a write whose reply was lost is recognised.
func (s *link) swap(ctx context.Context, in stream, last uint64, subject string, data []byte) (uint64, error) {
	var ack stored
	request, err := s.sendPaced(ctx, after(last, subject, data), len(data))
	if err != nil {
		return 0, err
	}
	err = request.await(ctx, &ack)
	if !request.resent || !errors.Is(err, ErrLost) {
		return ack.Seq, err
	}
	winner, err := s.get(ctx, in, query{Last: subject, bytes: len(data)})
	switch {
	case err == nil && string(winner.Data) == string(data):
		return winner.Seq, nil
	case err == nil, errors.Is(err, ErrNotFound):
		return 0, ErrLost
	}
	return 0, err
}

// purgeBefore removes the messages that match filter and were stored before a time.
func (s *link) purgeBefore(ctx context.Context, from stream, filter string, before time.Time) error {
	oldest, err := s.get(ctx, from, query{Next: filter, Seq: 1})
	if err != nil || oldest.Time.After(before) {
		return unless(err, ErrNotFound)
	}
	extent, err := s.state(ctx, from, "")
	if err != nil {
		return err
	}
	kept, err := s.firstSince(ctx, from, before, 0, extent.Last+1)
	if err != nil {
		return err
	}
	return s.purge(ctx, from, filter, kept-1)
}

// purge removes the messages that match filter, up to and including sequence through.
func (s *link) purge(ctx context.Context, from stream, filter string, through uint64) error {
	if through == 0 { // the broker would take it to mean everything
		return nil
	}
	body := jetstream.StreamPurgeRequest{Subject: filter, Sequence: through + 1}
	return s.api(ctx, "STREAM.PURGE."+s.name(from), body, &status{})
}

// streamState is a stream's extent. Subjects is filled in only when it is asked for.
type streamState struct {
	Bytes     int64             `json:"bytes"`
	Messages  uint64            `json:"messages"`
	First     uint64            `json:"first_seq"`
	Last      uint64            `json:"last_seq"`
	FirstTime time.Time         `json:"first_ts"`
	LastTime  time.Time         `json:"last_ts"`
	Subjects  map[string]uint64 `json:"subjects"`
}

func (s *link) state(ctx context.Context, of stream, subjects string) (streamState, error) {
	var info struct {
		status
		State streamState `json:"state"`
		Time  time.Time   `json:"ts"`
	}
	asked := time.Now()
	err := s.api(ctx, "STREAM.INFO."+s.name(of), map[string]string{"subjects_filter": subjects}, &info)
	s.setClock(info.Time, asked)
	return info.State, err
}
