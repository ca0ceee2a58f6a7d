package store

import (
	"errors"
	"strings"
)

// JetStream's error codes.
const (
	codeAccountFull    = 10002
	codeNoPeers        = 10005
	codeNotReady       = 10008
	codeNoConsumer     = 10014
	codeNoResources    = 10023
	codeNoMoreQueues   = 10026
	codeNoMoreStreams  = 10027
	codeNoMessage      = 10037
	codeAccountOff     = 10039
	codeNoStorage      = 10047
	codeStreamFailed   = 10051
	codeStreamExists   = 10058
	codeNoStream       = 10059
	codeWrongStream    = 10060
	codeLostWrite      = 10071
	codeJetStreamOff   = 10076
	codeStoreFailed    = 10077
	codeStreamOffline  = 10118
	codeTooManyPending = 10121
	codeQueueExists    = 10148
	codeWriteInFlight  = 10164 // another write to the subject is being replicated: not yet a loss
	codeTooManyWrites  = 10167
)

// errUnknown means that a request may or may not have been carried out.
var errUnknown = errors.New("no answer")

// refusal is an error that the broker answered with.
type refusal struct {
	Code        int    `json:"err_code"`
	Description string `json:"description"`
}

func (r *refusal) Error() string { return "the broker says: " + r.Description }

func (r *refusal) Is(target error) bool {
	switch r.Code {
	case codeLostWrite:
		return target == ErrLost
	case codeNoMessage, codeNoConsumer:
		return target == ErrNotFound
	case codeStoreFailed, codeNoResources, codeAccountFull:
		closing := strings.Contains(r.Description, "closed")
		return closing && target == errUnknown || !closing && target == ErrFull
	case codeNotReady, codeStreamOffline, codeWriteInFlight, codeTooManyWrites:
		return target == errUnknown
	}
	return false
}

func refused(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

func errorSays(err error, text string) bool { return strings.Contains(err.Error(), text) }

// status is the part that every answer has.
type status struct {
	Error *refusal `json:"error"`
}

// take returns the answer's error and clears it, as the next answer is decoded into the same value.
func (s *status) take() error {
	refusal := s.Error
	s.Error = nil
	if refusal == nil {
		return nil
	}
	return refusal
}

type answer interface{ take() error }
