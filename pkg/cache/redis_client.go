package cache

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// parseURL quotes no part of a URL in which it cannot tell where the password ends.
func parseURL(text string) (*redis.Options, error) {
	const form = "write it as redis://[user:password@]host[:port][/db], or rediss:// for TLS"
	text = strings.TrimSpace(text)
	u, err := url.Parse(text)
	switch {
	case !strings.Contains(text, "://"):
		return nil, errors.New("the Redis URL has no scheme: " + form)
	case err != nil, strings.Contains(u.Opaque+u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@"):
		return nil, errors.New("the Redis URL is malformed: " + form + ", and percent-encode any / ? # or % in the password")
	}
	options, err := redis.ParseURL(text)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL is not valid (%w): %s", err, form)
	}
	return options, nil
}

// clientOf keeps go-redis's types out of Redis's fields and methods. There, they would add
// thousands of generated wrappers, and seconds of compiling, to every package that uses one.
func clientOf(r *Redis) *redis.Client { return r.client.(*redis.Client) }

// newClient returns a client that never retries, and whose dials end with open.
func newClient(open context.Context, options *redis.Options) *redis.Client {
	logging.Disable()
	options.ContextTimeoutEnabled = true // or else a hung server holds a request past its deadline
	options.MaxRetries = -1
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	dial := redis.NewDialer(options)
	options.Dialer = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(open, cancel)()
		conn, err := dial(ctx, network, address)
		if err != nil {
			unused, _ := net.Pipe()
			conn = failedDial{unused, err}
		}
		return conn, nil
	}
	return redis.NewClient(options)
}

// failedDial is a connection that reports a dial's error on first use. Given the error itself,
// go-redis starts a redial loop of its own, which delays recovery and outlives Close.
type failedDial struct {
	net.Conn
	err error
}

func (f failedDial) Read([]byte) (int, error)  { return 0, f.err }
func (f failedDial) Write([]byte) (int, error) { return 0, f.err }
