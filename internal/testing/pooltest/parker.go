package pooltest

import (
	"context"
	"fmt"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// Parker is a tool with a callback. It hands the work over to the test, and echoes its token.
type Parker struct {
	*tools.Tool
	// Tokens gets the token of each try.
	Tokens chan string
}

// NewParker returns a Parker whose tries succeed, unless work, which may be nil, fails.
func NewParker(name string, work func(context.Context) error, opts ...tools.Option) *Parker {
	p := &Parker{Tokens: make(chan string, 100)}
	p.Tool = tools.New(name, "A tool for tests.", func(ctx context.Context, _ map[string]any) (answer string, err error) {
		p.Tokens <- tools.CallbackToken(ctx)
		if work != nil {
			err = work(ctx)
		}
		return "will notify " + tools.CallbackToken(ctx), err
	}, append(opts, tools.Callback())...)
	return p
}

// AwaitState returns once a pending call is in a state.
func (f *Fleet) AwaitState(key protocol.Key, state protocol.State) {
	f.t.Helper()
	Eventually(f.t, fmt.Sprint(key, " is ", state), func() bool {
		life, err := f.Life(f.Ctx, key)
		return err == nil && life.State == state
	})
}
