package store

import (
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Nothing on these subjects is stored. A worker's login may hear the first, and publish the second.
const (
	clearSubject   = "stop._erase"
	clearedSubject = "live._erased-"
)

type clearRequest struct {
	header
	Scope   string   `json:"scope"`
	Workers []string `json:"workers"`
}

// Cleared is a worker's answer when it was asked to remove a scope's cache entries.
type Cleared struct {
	header
	Worker  string `json:"worker"`
	Entries int    `json:"entries"`
	Error   string `json:"error,omitempty"`
}

// ClearCaches returns a function that asks workers to remove a scope's cache entries. It calls hear,
// which must not block, for each answer until stop is called. A request or its answer may be missed.
func (s Erasure) ClearCaches(scope string, hear func(*Cleared)) (ask func(workers []string) error, stop func(), err error) {
	reply := s.prefix + clearedSubject + protocol.NewID()
	stop, err = s.listen(reply, func(msg *nats.Msg) {
		if answer := new(Cleared); decode(msg.Data, answer) == nil {
			hear(answer)
		}
	})
	return func(workers []string) error {
		data, err := encode(&clearRequest{Scope: scope, Workers: workers})
		if err != nil {
			return err
		}
		return s.conn.PublishRequest(s.prefix+clearSubject, reply, data)
	}, stop, err
}

// AnswerClears calls clearScope for each request of ClearCaches to a worker, until stop is called.
func (s Erasure) AnswerClears(worker string, clearScope func(scope string) (entries int, err error)) (stop func(), err error) {
	return s.listen(s.prefix+clearSubject, func(msg *nats.Msg) {
		var request clearRequest
		if decode(msg.Data, &request) != nil || !slices.Contains(request.Workers, worker) {
			return
		}
		entries, err := clearScope(request.Scope)
		answer := &Cleared{Worker: worker, Entries: entries}
		if err != nil {
			answer.Error = err.Error()
		}
		if data, err := encode(answer); err == nil {
			_ = msg.Respond(data)
		}
	})
}
