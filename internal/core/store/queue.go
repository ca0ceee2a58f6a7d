package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// queueConfig is the part of a consumer's configuration that a pool sets. It has no BackOff,
// which would silently replace AckWait.
type queueConfig struct {
	Name          string        `json:"durable_name"`
	Filter        string        `json:"filter_subject"`
	DeliverPolicy string        `json:"deliver_policy"`
	Start         uint64        `json:"opt_start_seq,omitempty"`
	AckPolicy     string        `json:"ack_policy"`
	AckWait       time.Duration `json:"ack_wait"`
	MaxDeliver    int           `json:"max_deliver"`
	MaxWaiting    int           `json:"max_waiting"`
	MaxAckPending int           `json:"max_ack_pending"`
	// MaxExpires is always zero. One that was set by hand would refuse every pull.
	MaxExpires time.Duration `json:"max_expires,omitzero"`
}

// maxWaitingPulls is high because it cannot be changed later.
const maxWaitingPulls = 1 << 16

// ErrNoMoreQueues is for a tool past the broker's limit on consumers.
var ErrNoMoreQueues = errors.New("the broker allows no more consumers: raise its default_max_consumers or the account's max_consumers, or remove a tool")

// Queue is the state of a tool's consumer.
type Queue struct {
	status
	Config queueConfig `json:"config"`
	Paused bool        `json:"paused"`
	// Waiting counts the calls not yet delivered, and Taken those delivered and not yet acknowledged.
	Waiting int `json:"num_pending"`
	Taken   int `json:"num_ack_pending"`
	// Pulls counts the workers' open requests for calls.
	Pulls int `json:"num_waiting"`
	// Every call through Acked has its result, or has been set aside.
	Acked     position `json:"ack_floor"`
	Delivered position `json:"delivered"`
}

type position struct {
	Seq uint64 `json:"stream_seq"`
	// Count is the number of deliveries up to here.
	Count uint64    `json:"consumer_seq"`
	Time  time.Time `json:"last_active"`
}

func (s *link) queueName(tool string) string { return s.name(calls) + "." + tool }

// Get returns the state of a tool's consumer, or ErrNotFound.
func (s Queues) Get(ctx context.Context, tool string) (Queue, error) {
	var queue Queue
	err := s.api(ctx, "CONSUMER.INFO."+s.queueName(tool), nil, &queue)
	return queue, err
}

// Ensure makes a tool's consumer, or brings it in line with the spec and the pool's lease.
// A new one starts where the janitor last found the tool's first unfinished call.
func (s Queues) Ensure(ctx context.Context, spec protocol.ToolSpec) error {
	known := s.Known()
	want := queueConfig{
		Name: spec.Name, Filter: s.filter(Selection{Lane: lifecycle.Ready, Tool: spec.Name}),
		DeliverPolicy: "by_start_sequence", Start: known.Upkeep.Floors[spec.Name] + 1,
		AckPolicy: "explicit", AckWait: known.Settings.Lease, MaxDeliver: -1,
		MaxWaiting: maxWaitingPulls, MaxAckPending: cmp.Or(spec.FleetConcurrency, -1),
	}
	action := "create"
	switch queue, err := s.Get(ctx, spec.Name); {
	case err == nil:
		want.Start, action = queue.Config.Start, "update"
		if queue.Config == want {
			return nil
		}
	case !errors.Is(err, ErrNotFound):
		return err
	}
	body := map[string]any{"stream_name": s.name(calls), "config": &want, "action": action}
	err := s.api(ctx, "CONSUMER.CREATE."+s.queueName(spec.Name), body, &status{})
	if refused(err, codeTooManyPending) { // fewer calls at once still keep within the tool's limit
		_, limit, _ := strings.Cut(err.Error(), "limit of ")
		if want.MaxAckPending, _ = strconv.Atoi(limit); want.MaxAckPending <= 0 {
			return fmt.Errorf("its fleet_concurrency is above the broker's max_ack_pending: %w", err)
		}
		err = s.api(ctx, "CONSUMER.CREATE."+s.queueName(spec.Name), body, &status{})
	}
	if refused(err, codeQueueExists) { // another worker was quicker
		return nil
	}
	if refused(err, codeNoMoreQueues) {
		return ErrNoMoreQueues
	}
	return err
}

// Pause stops or resumes the delivery of a tool's calls.
func (s Queues) Pause(ctx context.Context, tool string, paused bool) error {
	var until time.Time
	if paused {
		until = time.Now().AddDate(100, 0, 0)
	}
	return s.api(ctx, "CONSUMER.PAUSE."+s.queueName(tool), map[string]time.Time{"pause_until": until}, &status{})
}
