package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Principal is whoever sent a request. The zero Principal has shown no token, and has no right.
type Principal struct {
	protocol.Token
	// id and stored are empty for the server's own token.
	id     string
	stored *store.Token
}

// operator holds the server's own token, which has every right and no name.
func operator() Principal { return Principal{Token: protocol.Token{Can: protocol.Rights()}} }

// Need returns a Refusal unless the principal has all of the rights.
func (p Principal) Need(rights ...protocol.Right) error {
	for _, right := range rights {
		if !p.Has(right) {
			return Forbid("this needs the right %q, and token %s has only %v", right, p.Name, p.Can)
		}
	}
	return nil
}

// MayUse reports whether the principal's patterns allow a tool.
func (p Principal) MayUse(tool string) bool { return middleware.Allowed(tool, p.Tools, nil) }

// Refusal is why a request may not go on, with its HTTP status.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Withdrawn returns why the token of a context from Keyring.While no longer holds, or nil.
func Withdrawn(ctx context.Context) error {
	if refusal, ok := errors.AsType[*Refusal](context.Cause(ctx)); ok {
		return refusal
	}
	return nil
}

// Forbid returns a Refusal with status 403.
func Forbid(format string, a ...any) error {
	return &Refusal{http.StatusForbidden, fmt.Sprintf(format, a...)}
}
