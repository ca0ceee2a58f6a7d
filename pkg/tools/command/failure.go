package command

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	// exitTryAgain is EX_TEMPFAIL of sysexits.h.
	exitTryAgain = 75
	// exitTimedOut is how timeout(1) says that it stopped its child.
	exitTimedOut = 124
)

// failure classifies the end of a program that started, given its last output.
func failure(ctx context.Context, err error, output string) error {
	if output != "" {
		output = ": " + output
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil: // first, as a child that was still at work may have had an effect
		return fmt.Errorf("the command was stopped (%w)%s", ctx.Err(), output)
	case ok && exit.ExitCode() == exitTryAgain:
		return tools.NoEffect(protocol.Errorf(protocol.KindUnavailable, "%w%s", err, output))
	case ok && exit.ExitCode() == exitTimedOut:
		return protocol.Errorf(protocol.KindTimeout, "%w%s", err, output)
	case ok && wasKilled(exit.ExitCode()):
		return protocol.Errorf(protocol.KindUnavailable, "%w%s", err, output)
	}
	return protocol.Errorf(protocol.KindFailed, "%w%s", err, output)
}

// wasKilled reports whether an exit code shows that a program did not choose its end: a signal
// (-1), a shell's 128+n for a child that got signal n, or a crash on Windows.
func wasKilled(code int) bool {
	const lastSignal, windowsErrors = 64, 0xC0000000
	return code == -1 || code > 128 && code <= 128+lastSignal || int64(code) >= windowsErrors
}

// tooMuchOutput is the error of a program that is stopped, at whatever point of its work, for printing more than limit.
func tooMuchOutput(limit int, repeatable bool) error {
	if repeatable {
		return protocol.Errorf(protocol.KindBadOutput, "it printed more than the limit of %d bytes: ask for less", limit)
	}
	return protocol.Errorf(protocol.KindOutcomeUnknown, "it printed more than the limit of %d bytes, and was stopped", limit)
}

// notRun says that err came before the program started. It keeps err's kind, and so its retries.
func notRun(err error) error { return tools.NoEffect(protocol.Classify(err)) }

// startFailure classifies a program that never ran. Only a worker's shortage is worth another try.
func startFailure(cmd *exec.Cmd, err error) error {
	name := filepath.Base(cmd.Args[0])
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return protocol.Errorf(protocol.KindFailed, "cannot start %q: no such program is on the worker's PATH (for a file in the tool's folder, write ./ before its name)", name)
	case !isErrno:
		return fmt.Errorf("cannot start %q: %w", name, err)
	case errno == syscall.E2BIG:
		return protocol.Errorf(protocol.KindInvalidArgs, "the arguments are too long for a command line")
	case errno.Temporary(), errno == syscall.ENFILE, errno == syscall.ENOMEM, errno == syscall.ETXTBSY:
		return protocol.Errorf(protocol.KindUnavailable, "cannot start %q: %w", name, errno)
	}
	return protocol.Errorf(protocol.KindFailed,
		"cannot start %q: %w (it must exist on the worker and be executable, and a script needs a #! line that ends in LF, with no byte-order mark before it)", name, errno)
}
