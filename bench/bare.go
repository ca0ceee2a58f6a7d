package main

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The bare round trip is the least that a durable call can cost on JetStream: store the call under
// its id, pull in batches, store the result, republish it, ack. It has no claim, retry or validation.
//
// With the argument "claim" it makes the writes that toolpool does, and nothing else: it first stores an empty claim, and each write is a compare-and-set.

func runBareWorker(ctx context.Context, args []string, ready func(string)) {
	js, claims := must(jetstream.New(must(nats.Connect(args[0])))), slices.Contains(args, "claim")
	calls := must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "CALLS", Subjects: []string{"call.*"}}))
	must(js.CreateStream(ctx, jetstream.StreamConfig{
		Name: "RESULTS", Subjects: []string{"result.*"}, RePublish: &jetstream.RePublish{Source: "result.>", Destination: "live.>"},
	}))
	queue := must(calls.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "worker", MaxAckPending: -1}))
	taken := make(chan jetstream.Msg, inFlight)
	for range inFlight {
		go func() {
			for msg := range taken {
				var j job
				check(json.Unmarshal(msg.Data(), &j))
				subject := "result." + strings.TrimPrefix(msg.Subject(), "call.")
				var opts []jetstream.PublishOpt
				if claims {
					claim := must(js.Publish(context.Background(), subject, nil, jetstream.WithExpectLastSequencePerSubject(0)))
					opts = append(opts, jetstream.WithExpectLastSequencePerSubject(claim.Sequence))
				}
				must(js.Publish(context.Background(), subject, []byte(j.answer()), opts...))
				check(msg.Ack())
			}
		}()
	}
	must(queue.Consume(func(msg jetstream.Msg) { taken <- msg }, jetstream.PullMaxMessages(inFlight)))
	ready("")
	<-ctx.Done()
}

// system is a server, a worker and a caller that is connected to them.
type system struct {
	server, worker process
	call           caller
	disconnect     func()
}

func (s system) stop() {
	s.disconnect()
	s.worker.stop()
	s.server.stop()
}

func (b *bench) startBare(args ...string) system {
	broker := b.startBroker()
	worker := b.start("bare", append([]string{broker.url}, args...)...)
	conn := must(nats.Connect(broker.url))
	js := must(jetstream.New(conn))
	var w waiters
	must(conn.Subscribe("live.*", func(msg *nats.Msg) {
		if len(msg.Data) > 0 {
			w.deliver(strings.TrimPrefix(msg.Subject, "live."), string(msg.Data))
		}
	}))
	var opts []jetstream.PublishOpt
	if slices.Contains(args, "claim") {
		opts = append(opts, jetstream.WithExpectLastSequencePerSubject(0))
	}
	return system{server: broker, worker: worker, disconnect: conn.Close, call: func(n int) {
		id, result := w.add()
		must(js.Publish(context.Background(), "call."+id, jobJSON(n), opts...))
		verify(n, <-result)
	}}
}
