package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/input/callfile"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// maxEntryBytes bounds one call or message of a file. It is well over a pool's default limit,
	// so that a call which is merely too large fails alone.
	maxEntryBytes = 4 * protocol.DefaultMaxBodyBytes
	// maxToolNames keeps a file of invented names from filling the memory.
	maxToolNames = 10_000
)

// callInput is calls that have all been checked. A file's are read again as they are submitted,
// so that a broken file runs nothing and a long one takes little memory.
type callInput struct {
	name    string
	count   int
	checked bool
	tools   map[string]bool
	entries iter.Seq2[callfile.Entry, error]
	close   func()
}

func oneCall(call protocol.ToolCall) *callInput {
	return &callInput{
		count: 1, tools: map[string]bool{call.Name: true}, close: func() {},
		entries: func(yield func(callfile.Entry, error) bool) { yield(callfile.Entry{ToolCall: call}, nil) },
	}
}

// readCalls checks the file at path, or stdin for "-". It does not wait for a pipe once ctx ends.
func readCalls(ctx context.Context, path string) (*callInput, error) {
	in := &callInput{name: path, tools: map[string]bool{}, close: func() {}}
	checked := make(chan error, 1)
	go func() { checked <- in.load(path) }()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-checked:
		if err != nil {
			in.close()
			return nil, cli.Usage(err)
		}
		in.checked = true
		return in, nil
	}
}

func (in *callInput) load(path string) (err error) {
	source := os.Stdin
	if path == "-" {
		in.name = "stdin"
	} else {
		source, err = os.Open(path)
	}
	if err != nil {
		return err
	}
	in.close = func() { source.Close() }
	info, err := source.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New(in.name + " is a folder: name a file of calls")
	case info.Mode().IsRegular():
		start, err := source.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		in.rereadFrom(source, start, info.Size()-start)
		return in.check(in.entries)
	}
	return in.spool(source)
}

// spool checks what can be read only once, and keeps a copy in a file that has no name.
func (in *callInput) spool(source *os.File) error {
	defer source.Close()
	spool, err := os.CreateTemp("", "toolpool-calls-")
	if err != nil {
		return fmt.Errorf("cannot keep a copy of %s (%w): set TMPDIR, or name a file", in.name, err)
	}
	_ = os.Remove(spool.Name()) // Windows cannot, until it is closed
	in.close = func() {
		spool.Close()
		_ = os.Remove(spool.Name())
	}
	if err := in.check(callfile.Read(io.TeeReader(source, spool), maxEntryBytes)); err != nil {
		return err
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	in.rereadFrom(spool, 0, size)
	return err
}

func (in *callInput) rereadFrom(file io.ReaderAt, start, size int64) {
	in.entries = func(yield func(callfile.Entry, error) bool) {
		for entry, err := range callfile.Read(io.NewSectionReader(file, start, size), maxEntryBytes) {
			if err != nil && in.checked {
				err = cli.Usagef("%s changed while its calls ran: %w", in.name, err)
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

func (in *callInput) check(entries iter.Seq2[callfile.Entry, error]) error {
	for entry, err := range entries {
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		if err := dispatch.CheckLabels(entry.Scope, entry.Meta); err != nil {
			return fmt.Errorf("%s: line %d: %w", in.name, entry.Line, err)
		}
		in.count++
		if len(in.tools) < maxToolNames {
			in.tools[fmt.Sprintf("%.65s", entry.Name)] = true // a real name is shorter
		}
	}
	return nil
}

func requestOf(entry callfile.Entry) (pool.Request, error) {
	return pool.Request{ToolCall: entry.ToolCall, Scope: entry.Scope, Meta: entry.Meta, Thread: entry.Thread, Priority: entry.Priority}, nil
}
