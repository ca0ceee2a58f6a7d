package cli

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"

	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// Status is an exit status. As an error it prints nothing, since the command has already explained.
type Status int

// The exit statuses other than 0. A command that a signal stops exits with 128 plus its number.
const (
	Failed   Status = 1
	BadUsage Status = 2
	Paused   Status = 3
)

func (s Status) Error() string { return "exit status " + strconv.Itoa(int(s)) }

func signalled(signal syscall.Signal) Status { return 128 + Status(signal) }

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usage marks err, unless it is nil, as a mistake in the usage, the config or the input.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// Usagef is Usage of fmt.Errorf.
func Usagef(format string, a ...any) error { return Usage(fmt.Errorf(format, a...)) }

func exitFor(err error) (status Status, message string) {
	_, isUsage := errors.AsType[usageError](err)
	switch {
	case err == nil, errors.As(err, &status):
		return status, ""
	case errors.Is(err, syscall.EPIPE): // the reader, such as head, has seen enough
		return signalled(syscall.SIGPIPE), ""
	case isUsage, errors.Is(err, pool.ErrInvalid), errors.Is(err, pool.ErrNotFound), errors.Is(err, pool.ErrConflict):
		return BadUsage, err.Error()
	}
	return Failed, err.Error()
}
