package store

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	bulkMessages = 4096
	bulkBytes    = 8 << 20
	fewestAhead  = 1024
	// fewMessages is how many are not worth a consumer.
	fewMessages = 64
	noEnd       = math.MaxUint64
	// bulkSilence is how long a consumer may give nothing before it is given up.
	bulkSilence = 2 * time.Second
)

// bulk is scan through temporary consumers. Whatever they fail to deliver, as on a broker that
// allows no more of them, scan reads.
func (s *link) bulk(ctx context.Context, from stream, filter string, seq uint64) iter.Seq2[message, error] {
	return s.bulkOf(ctx, from, jetstream.ConsumerConfig{FilterSubject: filter}, Span{seq, noEnd})
}

// bulkSubjects is bulk for a reader that needs no message's body.
func (s *link) bulkSubjects(ctx context.Context, from stream, filter string) iter.Seq2[message, error] {
	return s.bulkOf(ctx, from, jetstream.ConsumerConfig{FilterSubject: filter, HeadersOnly: true}, Span{0, noEnd})
}

// bulkSpan is bulk for the messages in a span.
func (s *link) bulkSpan(ctx context.Context, from stream, filter string, span Span) iter.Seq2[message, error] {
	return s.bulkOf(ctx, from, jetstream.ConsumerConfig{FilterSubject: filter}, span)
}

// fewOrMany is forward for a span's first matches, and bulk for the rest, so that a small read costs no consumer.
func (s *link) fewOrMany(ctx context.Context, from stream, filter string, span Span) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		count, rest := 0, Span{}
		for msg, err := range s.forward(ctx, from, filter, span) {
			if !yield(msg, err) || err != nil {
				return
			}
			if count++; count >= fewMessages && span.To-msg.Seq > fewMessages {
				rest = Span{msg.Seq + 1, span.To}
				break
			}
		}
		s.bulkSpan(ctx, from, filter, rest)(yield)
	}
}

func (s *link) bulkOf(ctx context.Context, from stream, want jetstream.ConsumerConfig, span Span) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		next := max(span.From, 1)
		for began := uint64(0); began != next && next < span.To; {
			began = next
			for msg, isLast := range s.consume(ctx, from, want, Span{next, span.To}) {
				if msg.Seq >= span.To || !yield(msg, nil) {
					return
				}
				if next = msg.Seq + 1; next == span.To {
					return
				}
				if isLast {
					began = next
				}
			}
		}
		if span.To == noEnd {
			s.scan(ctx, from, want.FilterSubject, next)(yield)
		} else {
			s.forward(ctx, from, want.FilterSubject, Span{next, span.To})(yield)
		}
	}
}

// everything is the filter that matches all of any stream.
func (s *link) everything() string { return s.prefix + ">" }

// consume yields messages in order and with no gap, and whether each is the last. On any failure it just stops.
// It may go past the span's end.
func (s *link) consume(ctx context.Context, from stream, want jetstream.ConsumerConfig, span Span) iter.Seq2[message, bool] {
	return func(yield func(message, bool) bool) {
		js, err := jetstream.NewWithAPIPrefix(s.conn, s.apiPrefix)
		if err != nil {
			return
		}
		if want.FilterSubject == s.everything() { // with a filter, the broker first counts the matches
			want.FilterSubject = ""
		}
		creating, cancel := context.WithTimeout(ctx, bulkSilence)
		defer cancel()
		consumer, err := js.CreateConsumer(creating, s.name(from), jetstream.ConsumerConfig{
			FilterSubject: want.FilterSubject, HeadersOnly: want.HeadersOnly,
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: span.From,
			AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 5 * bulkSilence,
		})
		if err != nil {
			return
		}
		info := consumer.CachedInfo()
		defer s.conn.Publish(s.apiPrefix+"CONSUMER.DELETE."+info.Stream+"."+info.Name, nil) //nolint:errcheck // or else it expires
		if info.NumPending == 0 {
			return
		}
		ahead := min(max((span.To-span.From)/4, fewestAhead), bulkMessages) // what is fetched past the end is wasted
		messages, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(int(ahead), bulkBytes))
		if err != nil {
			return
		}
		defer messages.Stop()
		for n := uint64(1); ctx.Err() == nil; n++ {
			msg, err := messages.Next(jetstream.NextMaxWait(bulkSilence))
			if err != nil {
				return
			}
			meta, err := msg.Metadata()
			if err != nil || meta.Sequence.Consumer != n {
				return
			}
			isLast := meta.NumPending == 0
			if !yield(message{Subject: msg.Subject(), Seq: meta.Sequence.Stream, Data: msg.Data(), Time: meta.Timestamp}, isLast) || isLast {
				return
			}
		}
	}
}
