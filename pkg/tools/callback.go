package tools

import "context"

// Callback declares that a try which succeeds has only handed the work over, with its [CallbackToken]. The call is
// then parked, with no slot, until whoever has that token gives it a result, or until its [Deadline].
//
// What the try returns is shown with the parked call, and is what [CheckOutput] judges. [Output] is the schema of the result.
func Callback() Option {
	return func(d *definition) { d.declared.Callback = true }
}

type callbackKey struct{}

// CallbackToken returns the secret with which this try's call can be given its result, by POST /v1/callbacks/{token}
// or by a pool's Callback method. It is empty unless the tool has [Callback].
func CallbackToken(ctx context.Context) string {
	token, _ := ctx.Value(callbackKey{}).(string)
	return token
}

// WithCallbackToken returns a context that carries token. A worker does this for each try.
func WithCallbackToken(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, callbackKey{}, token)
}
