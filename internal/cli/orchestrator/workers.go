package orchestrator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type workersCommand struct{}

func (*workersCommand) Help() string {
	return `A worker that was killed stays listed for a lease. Example:

	orchestrator workers --nats nats://broker:4222`
}

func (*workersCommand) Run(ctx context.Context, p *cli.Process) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	workers, err := s.pool.Workers(ctx)
	if err != nil {
		return err
	}
	header := []string{"WORKER", "PID", "STATE", "UP", "BUSY", "TOOLS"}
	if err := list(p, workers, "No worker is running.", header, workerRow); err != nil || p.JSON {
		return err
	}
	for _, w := range workers {
		byReason := map[string][]string{}
		for _, tool := range slices.Sorted(maps.Keys(w.Unavailable)) {
			byReason[w.Unavailable[tool]] = append(byReason[w.Unavailable[tool]], tool)
		}
		for _, reason := range slices.Sorted(maps.Keys(byReason)) {
			p.Screen.Notef("%s cannot run %s: %s", w.ID, strings.Join(byReason[reason], ", "), reason)
		}
	}
	return nil
}

func workerRow(w protocol.WorkerInfo) []string {
	var all protocol.Slots
	for _, slots := range w.Tools {
		all.Total, all.Busy, all.Stuck = all.Total+slots.Total, all.Busy+slots.Busy, all.Stuck+slots.Stuck
	}
	if w.Slots > 0 {
		all.Total = min(all.Total, w.Slots)
	}
	state, busy := "serving", fmt.Sprintf("%d/%d", all.Busy, all.Total)
	if w.Draining {
		state = "draining"
	}
	if all.Stuck > 0 {
		busy += fmt.Sprintf(" (%d stuck)", all.Stuck)
	}
	names := strings.Join(slices.Sorted(maps.Keys(w.Tools)), ", ")
	return []string{w.ID, strconv.Itoa(w.PID), state, terminal.Elapsed(time.Since(w.Started)), busy, names}
}
