package orchestrator

import (
	"context"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/input/duration"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type poolCommand struct {
	Replicas     *int      `placeholder:"N" help:"How many broker machines keep a copy, from 1 to 5."`
	Retention    period    `placeholder:"DURATION" help:"How long a finished call is kept."`
	RunRetention runPeriod `placeholder:"DURATION" help:"How long a finished run is kept, or a thread after its last run. The default is forever."`
	MaxBytes     byteSize  `placeholder:"SIZE" help:"The size budget for calls, results and runs."`
	Lease        period    `placeholder:"DURATION" help:"How long a silent worker keeps its calls."`
	MaxBodyBytes byteSize  `placeholder:"SIZE" help:"The most that a call's arguments, or a result, may take."`
	WorkerWait   period    `placeholder:"DURATION" help:"How long a call waits while its tool has no live worker."`
	ApprovalWait period    `placeholder:"DURATION" help:"How long a call waits for approval."`
	Upgrade      bool      `help:"Raise the pool to the newest format, for good. Earlier releases can no longer open it."`
}

func (*poolCommand) Help() string {
	return `The settings are stored in the pool, and running processes follow a change within a lease.

Examples:

	orchestrator pool
	orchestrator pool --retention 30d --max-bytes 20GiB
	orchestrator pool --run-retention 90d
	orchestrator pool --upgrade`
}

func (c *poolCommand) Run(ctx context.Context, p *cli.Process) error {
	change := protocol.Settings{
		Retention: time.Duration(c.Retention), RunRetention: time.Duration(c.RunRetention), MaxBytes: int64(c.MaxBytes), Lease: time.Duration(c.Lease),
		MaxBodyBytes: int(c.MaxBodyBytes), WorkerWait: time.Duration(c.WorkerWait), ApprovalWait: time.Duration(c.ApprovalWait),
	}
	if c.Replicas != nil {
		change.Replicas = *c.Replicas
		if change.Replicas == 0 {
			return cli.Usagef("--replicas: %w", errZero)
		}
	}
	if change.Replicas > 1 && p.Embedded() {
		return cli.Usagef("the embedded broker is one machine: name a cluster with --nats to have %d replicas", change.Replicas)
	}
	if c.Upgrade && change != (protocol.Settings{}) { // a mistake in a setting must not leave the pool upgraded
		return cli.Usagef("--upgrade cannot be undone, so it goes alone: change the settings with a second command")
	}
	openPool := open
	if c.Upgrade { // a mistyped name would make a new pool, which would look upgraded
		openPool = openExisting
	}
	s, err := openPool(ctx, p)
	if err != nil {
		return err
	}
	if c.Upgrade {
		if err := s.pool.Upgrade(ctx); err != nil {
			return err
		}
	}
	if change != (protocol.Settings{}) {
		if err := s.pool.Configure(ctx, change); err != nil {
			return err
		}
	}
	info, err := s.pool.Info(ctx)
	if err != nil {
		return err
	}
	s.warnOfBudget(ctx)
	if p.JSON {
		return p.Screen.JSON(info)
	}
	return p.Screen.Table(poolRows(info))
}

func poolRows(info pool.Info) [][]string {
	settings := info.Settings
	return [][]string{
		{"pool", info.Name},
		{"format", strconv.Itoa(info.Format)},
		{"calls", humanize.Comma(int64(info.Calls))},
		{"size", humanize.IBytes(uint64(info.Bytes))},
		{"size of runs", humanize.IBytes(uint64(info.RunBytes))},
		{"receipts", humanize.IBytes(uint64(info.ReceiptBytes))},
		{"replicas", strconv.Itoa(settings.Replicas)},
		{"retention", duration.Value(settings.Retention).String()},
		{"run-retention", runPeriod(settings.RunRetention).String()},
		{"max-bytes", humanize.IBytes(uint64(settings.MaxBytes))},
		{"lease", duration.Value(settings.Lease).String()},
		{"max-body-bytes", humanize.IBytes(uint64(settings.MaxBodyBytes))},
		{"worker-wait", duration.Value(settings.WorkerWait).String()},
		{"approval-wait", duration.Value(settings.ApprovalWait).String()},
	}
}
