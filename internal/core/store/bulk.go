package store

import (
	"context"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	bulkMessages = 4096
	bulkBytes    = 8 << 20
	// bulkSilence is how long a consumer may give nothing before it is given up.
	bulkSilence = 2 * time.Second
)

// bulk is scan through temporary consumers. Whatever they fail to deliver, as on a broker that
// allows no more of them, scan reads.
func (s *link) bulk(ctx context.Context, from stream, filter string, seq uint64) iter.Seq2[message, error] {
	return s.bulkOf(ctx, from, jetstream.ConsumerConfig{FilterSubject: filter}, seq)
}

// bulkSubjects is bulk for a reader that needs no message's body.
func (s *link) bulkSubjects(ctx context.Context, from stream, filter string) iter.Seq2[message, error] {
	return s.bulkOf(ctx, from, jetstream.ConsumerConfig{FilterSubject: filter, HeadersOnly: true}, 0)
}

func (s *link) bulkOf(ctx context.Context, from stream, want jetstream.ConsumerConfig, seq uint64) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		next := max(seq, 1)
		for began := uint64(0); began != next; {
			began = next
			for msg, isLast := range s.consume(ctx, from, want, next) {
				if !yield(msg, nil) {
					return
				}
				next = msg.Seq + 1
				if isLast {
					began = next
				}
			}
		}
		s.scan(ctx, from, want.FilterSubject, next)(yield)
	}
}

// consume yields messages in order and with no gap, and whether each is the last. On any failure it just stops.
func (s *link) consume(ctx context.Context, from stream, want jetstream.ConsumerConfig, seq uint64) iter.Seq2[message, bool] {
	return func(yield func(message, bool) bool) {
		js, err := jetstream.NewWithAPIPrefix(s.conn, s.apiPrefix)
		if err != nil {
			return
		}
		creating, cancel := context.WithTimeout(ctx, bulkSilence)
		defer cancel()
		consumer, err := js.CreateConsumer(creating, s.name(from), jetstream.ConsumerConfig{
			FilterSubject: want.FilterSubject, HeadersOnly: want.HeadersOnly,
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: seq,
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
		messages, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(bulkMessages, bulkBytes))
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
