package mcptool

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/subprocess"
)

// exitGrace is how long a server has to exit once its stdin is closed.
const exitGrace = 2 * time.Second

// retiredMethod is the last notification of a server that exits of its own accord, as to load new code.
const retiredMethod = "notifications/toolpool/retired"

// process is a connection to a server's stdin and stdout. Unlike the SDK's, it outlives a stray
// print and an answer that is too large, and a write to a full pipe heeds its context.
type process struct {
	// stdin and serverStdin are the two ends of one pipe.
	stdin, serverStdin *os.File
	writing            chan struct{}
	stdout             *bufio.Reader
	limit              int
	log                *lineLog
	pending            pending
	takeProgress       func(message []byte) (token string)
	// answerSecret is nil unless the server may ask for secrets.
	answerSecret func(*jsonrpc.Request) *jsonrpc.Response
	// responded is set by the first response. It belongs to Read.
	responded bool
	stop      func()
	// failure says why the server ended, unless it was told to. It may be read after Close.
	failure error
	// ending is set once the server has exited, before Read tells of it.
	ending atomic.Pointer[error]
	exited chan struct{}
	// retired says that the server has answered every call that it began, and will begin no other.
	retired atomic.Bool
}

// launch starts the server. With guarded, whatever it starts is killed when it ends.
func (m *mount) launch(through *remote, guarded bool) (*process, error) {
	serverStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, serverStdout := io.Pipe()
	p := &process{
		stdin: stdin, serverStdin: serverStdin, writing: make(chan struct{}, 1), stdout: bufio.NewReaderSize(stdout, 64<<10),
		limit: m.MaxMessageBytes, log: &lineLog{log: m.Log, hide: through.hide}, pending: pending{requests: map[jsonrpc.ID]*request{}},
		takeProgress: m.takeProgress, exited: make(chan struct{}),
	}
	if m.MayAskSecrets {
		p.answerSecret = m.answerSecret
	}

	address := through.address.Load()
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, address.command[0], address.command[1:]...)
	cmd.Dir, cmd.Env = m.Dir, subprocess.Environment()
	for name, value := range address.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = serverStdin, serverStdout, p.log

	run := subprocess.Run
	if guarded || m.KillDescendants {
		run = subprocess.RunGuarded
	}
	go func() {
		defer close(p.exited)
		err := run(cmd)
		p.log.flush()
		ending := errors.New("the MCP server exited")
		if cmd.Process == nil {
			ending = fmt.Errorf("cannot start the MCP server: %w", err)
		} else if err != nil {
			ending = fmt.Errorf("%w (%w)", ending, err)
		}
		if err != nil && ctx.Err() == nil {
			p.failure = p.log.explain(ending)
		}
		p.ending.Store(&ending)
		serverStdin.Close()
		serverStdout.CloseWithError(ending)
	}()
	p.stop = sync.OnceFunc(func() {
		stdin.Close()
		select {
		case <-p.exited:
		case <-time.After(exitGrace):
		}
		kill()
		stdout.Close()
		<-p.exited
	})
	return p, nil
}

func (p *process) SessionID() string { return "" }

func (p *process) Close() error {
	p.stop()
	return nil
}

func (p *process) Write(ctx context.Context, message jsonrpc.Message) error {
	if cancelsRefused(ctx) {
		return nil
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case p.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	x := exchangeOf(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && x != nil {
		x.sent.Store(true)
		x.process = p
		p.pending.add(request.ID, x)
		if !x.outlastsCancel {
			context.AfterFunc(ctx, func() { p.pending.abandon(request.ID) })
		}
	} else {
		x = new(exchange)
		p.pending.addUntracked()
	}
	// A line that is begun must be finished, so the write goes on even if ctx ends.
	written := make(chan error, 1)
	go func() {
		n, err := p.stdin.Write(append(line, '\n'))
		if n < len(line) {
			x.sent.Store(false)
		}
		<-p.writing
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *process) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, whole, err := readLine(p.stdout, p.limit)
		if err != nil {
			return nil, err
		}
		if !whole {
			if x := p.pending.answer(idAtEdge(line)); x != nil {
				x.abort(httpcall.TooLarge(p.limit))
			}
			continue
		}
		if p.takeProgress(line) != "" {
			continue
		}
		message, err := jsonrpc.DecodeMessage(line)
		if request, ok := message.(*jsonrpc.Request); ok && request.Method == secretMethod && request.IsCall() && p.answerSecret != nil {
			// A slow source must not hold up other calls. The write fails only once the server has gone.
			go func() { _ = p.Write(context.Background(), p.answerSecret(request)) }()
			continue
		}
		if err == nil {
			if message = p.deliver(message); message != nil {
				return message, nil
			}
		}
		p.log.print("stdout", line)
		switch {
		case !isReply(line):
		case p.responded:
			p.rejectRequest(line)
		default: // the SDK would wait on for a handshake that has been refused
			return nil, unusableReply(line, true)
		}
	}
}

// deliver shows a response to its exchange, and returns the message for the SDK, or nil if that cannot use it.
func (p *process) deliver(message jsonrpc.Message) jsonrpc.Message {
	if notice, ok := message.(*jsonrpc.Request); ok && notice.Method == retiredMethod {
		p.retired.Store(true)
	}
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return message
	}
	if _, isText := response.ID.Raw().(string); isText { // our ids are numbers
		return nil
	}
	p.responded = true
	if x := p.pending.answer(response.ID); x != nil {
		x.response.Store(response)
		x.settle()
		if short := x.standIn(); short != nil {
			message, _ = jsonrpc.DecodeMessage(short)
		}
	}
	return message
}

// rejectRequest ends the request that a reply was meant for.
func (p *process) rejectRequest(reply []byte) {
	number := gjson.GetBytes(reply, "id").Float()
	if number == 0 { // our ids start at 1
		p.pending.addStray(reply)
		return
	}
	id, _ := jsonrpc.MakeID(number) // a number always makes one
	if x := p.pending.answer(id); x != nil {
		x.reject(reply)
	}
}
