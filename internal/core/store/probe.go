package store

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// probeOf returns a message that every stream refuses, as it expects a stream that cannot exist.
func probeOf(subject string) *nats.Msg {
	return &nats.Msg{Subject: subject, Header: nats.Header{jetstream.ExpectedStreamHeader: {"no.stream"}}}
}

// countTakers counts the streams that take a subject, in any JetStream that the connection can reach.
// It stores nothing, as each one refuses the probe.
//
// The refusals do not name their domain, and nothing says how many will come. So after the first
// it listens for a second for as long as wait.
func (s *link) countTakers(ctx context.Context, subject string, wait time.Duration) (takers int) {
	inbox := s.conn.NewInbox()
	sub, err := s.conn.SubscribeSync(inbox)
	if err != nil {
		return 0
	}
	defer func() { _ = sub.Unsubscribe() }()
	probe := probeOf(subject)
	probe.Reply = inbox
	if s.conn.PublishMsg(probe) != nil {
		return 0
	}
	for timeout := firstTimeout; takers < 2; {
		listening, cancel := context.WithTimeout(ctx, timeout)
		msg, err := sub.NextMsgWithContext(listening)
		cancel()
		if err != nil {
			break
		}
		var answer status
		if json.Unmarshal(msg.Data, &answer, jsonOptions) == nil && refused(answer.take(), codeWrongStream) {
			takers++
		}
		if takers > 0 {
			timeout = wait
		}
	}
	return takers
}

// serverVersion returns the version of the server that leads one of the pool's streams, which may not
// be the one that is connected to. It asks only once, and so never makes the pool.
func (s *link) serverVersion(ctx context.Context, of stream) (string, error) {
	var info struct {
		status
		Config struct {
			Metadata map[string]string `json:"metadata"`
		} `json:"config"`
	}
	request := s.send(&nats.Msg{Subject: s.apiPrefix + "STREAM.INFO." + s.name(of)})
	defer s.replies.forget(request.msg.Reply)
	if err := request.awaitOnce(ctx, &info, firstTimeout); err != nil {
		return "", err
	}
	if version, said := info.Config.Metadata["_nats.ver"]; said {
		return version, nil
	}
	return "2.10 or earlier", nil // servers say it since 2.11
}
