package dispatch

import "fmt"

// Errorf returns an error that errors.Is matches with kind, without kind's own text.
func Errorf(kind error, format string, a ...any) error {
	return kindError{kind: kind, error: fmt.Errorf(format, a...)}
}

// Invalid marks err, unless it is nil, as the caller's mistake.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return kindError{kind: ErrInvalid, error: err}
}

type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.kind, e.error} }
