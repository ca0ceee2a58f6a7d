package agent

import (
	"context"
	"errors"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// ModelFallback asks each of the models in turn, when the one before it has failed. They may be of
// any provider. List it before ModelRetry, so that each model gets its retries.
func ModelFallback(models ...model.Model) Middleware {
	return Middleware{Name: "model_fallback", WrapModelCall: func(ctx context.Context, req ModelRequest, next ModelHandler) (protocol.Message, error) {
		message, err := next(ctx, req)
		failures := []error{err}
		for _, req.Model = range models {
			if err == nil || ctx.Err() != nil {
				break
			}
			message, err = next(ctx, req)
			failures = append(failures, err)
		}
		if err == nil {
			return message, nil
		}
		return message, errors.Join(failures...)
	}}
}
