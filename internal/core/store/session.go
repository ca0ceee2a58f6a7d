package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Host is one process's sessions of one kind, as its worker's heartbeat lists them.
type Host struct {
	ID   string             `json:"id"`
	Kind string             `json:"kind"`
	Max  int                `json:"max"`
	Live []protocol.Session `json:"live,omitempty"`
}

// Has reports whether a session is live on the host.
func (h *Host) Has(session string) bool {
	return slices.ContainsFunc(h.Live, func(s protocol.Session) bool { return s.ID == session })
}

// Owner says where the session with some scope, kind and name lives. The zero Owner is that of a new one.
type Owner struct {
	header
	// Session and Host are empty after the host was lost.
	Session string    `json:"session,omitempty"`
	Host    string    `json:"host,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Opener is the session's first call, by its nonce.
	Opener string `json:"opener,omitempty"`
	// Told is when a call was last told that the session was lost. So is every call submitted before then.
	Told time.Time `json:"told,omitzero"`

	// Time is when the record was stored.
	Time    time.Time `json:"-"`
	subject string
	seq     uint64
}

// The subjects lie among those of runs, under an id that no run has.
func (s *link) ownerSubjects() string { return s.prefix + "run.~sessions." }

// Owner reads a session's owner.
func (s Sessions) Owner(ctx context.Context, scope, kind, name string) (*Owner, error) {
	o := &Owner{subject: fmt.Sprintf("%s%.16x", s.ownerSubjects(), sha256.Sum256(fmt.Appendf(nil, "%q%q%q", scope, kind, name)))}
	msg, err := s.get(ctx, runs, query{Last: o.subject})
	if err == nil {
		o.seq, o.Time = msg.Seq, msg.Time
		err = decode(msg.Data, o)
	}
	return o, unless(err, ErrNotFound)
}

// SaveOwner stores an Owner that was read, unless another scheduler has written since: that is ErrLost.
func (s Sessions) SaveOwner(ctx context.Context, o *Owner) error {
	data, err := encode(o)
	if err == nil {
		o.seq, err = s.swap(ctx, runs, o.seq, o.subject, data)
	}
	return err
}

// RetireHost records that a host has ended all its sessions. Unlike a worker's last heartbeat, that is kept as long as their owners.
func (s Sessions) RetireHost(ctx context.Context, host string) error {
	return s.putValue(ctx, "run.~sessions."+host, &header{})
}

// HostRetired reports whether a session's host has ended all its sessions since that one started.
func (s Sessions) HostRetired(ctx context.Context, o *Owner) (bool, error) {
	msg, err := s.get(ctx, runs, query{Last: s.ownerSubjects() + o.Host})
	return err == nil && msg.Time.After(o.Started), unless(err, ErrNotFound)
}

// Expire forgets the sessions whose owners were stored before a time.
func (s Sessions) Expire(ctx context.Context, before time.Time) error {
	return s.purgeBefore(ctx, runs, s.ownerSubjects()+"*", before)
}

// Assignment has a host run a call of the waiting lane, or end a session. It is not stored: the scheduler
// repeats it until the call is finished, and the call's log makes a repeat harmless.
type Assignment struct {
	header
	Session string    `json:"session"`
	Started time.Time `json:"started,omitzero"`
	Name    string    `json:"name,omitempty"`
	// Seq is the call, of Tool. With none, the session is to end.
	Seq  uint64 `json:"seq,omitempty"`
	Tool string `json:"tool,omitempty"`
}

// Assign sends an assignment to a host.
func (s Sessions) Assign(host string, a Assignment) error {
	data, err := encode(&a)
	if err != nil {
		return err
	}
	return s.conn.Publish(s.prefix+"stop."+host, data)
}

// WatchAssignments calls hear, which must not block, for each of a host's assignments until stop is called.
func (s Sessions) WatchAssignments(host string, hear func(*Assignment)) (stop func(), err error) {
	return s.listen(s.prefix+"stop."+host, func(msg *nats.Msg) {
		if a := new(Assignment); decode(msg.Data, a) == nil {
			hear(a)
		}
	})
}

// Deliver reads an assignment's call, or returns ErrNotFound.
func (s Sessions) Deliver(ctx context.Context, a *Assignment) (Delivery, error) {
	c, err := s.store.Calls.At(ctx, a.Seq)
	if err == nil && c.Name != a.Tool {
		err = errors.New("an assignment names another tool's call")
	}
	if err != nil {
		return Delivery{}, err
	}
	c.Released, c.Stored = true, s.Now()
	return Delivery{link: s.link, assigned: c, Assignment: a}, nil
}
