package protocol_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func request(err error) error {
	return &url.Error{Op: "Post", URL: "https://ann:secret@shop.example/secret?key=secret", Err: err}
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		err      error
		kind     protocol.Kind
		noEffect bool
	}{
		{errors.New("broken"), protocol.KindFailed, false},
		{io.EOF, protocol.KindFailed, false},
		{context.DeadlineExceeded, protocol.KindTimeout, false},
		{request(context.Canceled), protocol.KindCancelled, false},
		{request(io.EOF), protocol.KindUnavailable, false},
		{request(&net.DNSError{}), protocol.KindUnavailable, false},
		{request(&net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}), protocol.KindUnavailable, false},
		{request(&net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}), protocol.KindTimeout, false},
		{request(&net.OpError{Op: "read", Err: syscall.ECONNRESET}), protocol.KindUnavailable, false},
		{protocol.Errorf(protocol.KindNotFound, "order: %w", request(io.EOF)), protocol.KindNotFound, false},
		{&protocol.Error{Kind: protocol.KindRateLimited, NoEffect: true}, protocol.KindRateLimited, true},
		{&protocol.Error{Message: "no kind"}, protocol.KindFailed, false},
		{&protocol.Error{Message: "no kind", NoEffect: true}, protocol.KindFailed, true},
	} {
		got := protocol.Classify(fmt.Errorf("refund: %w", c.err))
		if got.Kind != c.kind || got.NoEffect != c.noEffect || !errors.Is(got, c.err) {
			t.Errorf("%v gave %+v", c.err, *got)
		}
		if !strings.HasPrefix(got.Message, "refund: ") || strings.Contains(got.Message, "secret") {
			t.Errorf("the message is %q", got.Message)
		}
	}
}

func TestNoURLKeepsItsSecrets(t *testing.T) {
	other := &url.Error{Op: "Get", URL: "https://mirror.example/?key=secret", Err: io.EOF}
	for _, err := range []error{errors.Join(request(io.EOF), other), request(other)} {
		if got := protocol.Classify(err).Message; strings.Contains(got, "secret") || !strings.Contains(got, "mirror.example") {
			t.Errorf("the message is %q", got)
		}
	}
}

func TestFailure(t *testing.T) {
	call := protocol.Call{Key: "r.0.0", ID: "c1", Name: "refund"}
	texts := map[string]bool{}
	for _, kind := range protocol.Kinds() {
		got := protocol.Failure(call, &protocol.Error{Kind: kind, Detail: "stack"}, 1)
		if got.Key != call.Key || got.ToolCallID != "c1" || got.Status != protocol.StatusError || got.Error.Kind != kind || got.Error.Detail != "" {
			t.Errorf("%s gave %+v", kind, got)
		}
		if !strings.HasPrefix(got.Content, "Error: refund ") || !strings.Contains(got.Content, "after 1 try") || texts[got.Content] {
			t.Errorf("%s reads %q", kind, got.Content)
		}
		texts[got.Content] = true
	}
}
