package command

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	readReportsEvery = 25 * time.Millisecond
	// maxReportBytes leaves room for a checkpoint that is written with spaces, and for a message.
	maxReportBytes = 4 * tools.MaxCheckpointBytes
)

// reports reads the lines that a program appends to $TOOLPOOL_REPORT. That is a plain file, and no
// pipe, so that the program's children can open it too, in any language, and never block.
type reports struct {
	file   *os.File
	offset int64
	// line is what has been read of the next line, up to maxReportBytes.
	line []byte
}

// followReports gives cmd a file for its reports, and passes them on until stop, which reads the rest.
// A worker with no temporary folder gives it none.
func followReports(ctx context.Context, cmd *exec.Cmd) (stop func()) {
	file, err := os.CreateTemp("", "toolpool-report-")
	if err != nil {
		return func() {}
	}
	cmd.Env = append(cmd.Env, "TOOLPOOL_REPORT="+file.Name())
	r, exited := &reports{file: file}, make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		tick := time.NewTicker(readReportsEvery)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				r.read(ctx)
			case <-exited:
				return
			}
		}
	})
	return func() {
		close(exited)
		following.Wait()
		r.read(ctx)
		if json.Valid(r.line) { // it lacks only its line break
			passOn(ctx, r.line)
		}
		file.Close()
		_ = os.Remove(file.Name())
	}
}

// read passes on the lines that have been added.
func (r *reports) read(ctx context.Context) {
	info, err := r.file.Stat()
	if err != nil || info.Size() <= r.offset {
		return
	}
	added := bufio.NewReader(io.NewSectionReader(r.file, r.offset, info.Size()-r.offset))
	for {
		piece, err := added.ReadSlice('\n')
		if len(piece) == 0 {
			return
		}
		r.offset += int64(len(piece))
		r.line = append(r.line, piece[:min(len(piece), maxReportBytes-len(r.line))]...)
		if err == nil {
			passOn(ctx, r.line)
			r.line = r.line[:0]
		}
	}
}

// passOn shows a line that is no report as the call's progress, where its author will see it.
func passOn(ctx context.Context, line []byte) {
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return
	}
	var said struct {
		protocol.Progress
		Checkpoint json.RawMessage `json:"checkpoint"`
	}
	if json.Unmarshal(line, &said) != nil {
		text := secrets.From(ctx).Known().Diagnostic(string(line))
		tools.Report(ctx, protocol.Progress{Message: "not a valid report: " + text[:min(len(text), 200)]})
		return
	}
	if said.Progress != (protocol.Progress{}) {
		tools.Report(ctx, said.Progress)
	}
	if said.Checkpoint != nil && string(said.Checkpoint) != "null" {
		ctx, cancel := context.WithCancel(ctx)
		cancel()                                   // so as not to wait until it is stored
		_ = tools.Checkpoint(ctx, said.Checkpoint) // the worker logs a refusal
	}
}
