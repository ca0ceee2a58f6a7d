//go:build !race

package pool_test

import (
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Under the race detector this takes half a minute of CPU, and starves the clusters of other tests.
func TestTheLargestBodyTravelsWhole(t *testing.T) {
	f := pooltest.NewFleet(t, protocol.Settings{Lease: 10 * time.Second})
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	wantEchoed(t, f, 16<<20)
	pooltest.Want(t, f.Do("echo", argsOfSize(16<<20+1)), "invalid_args", "limit is 16777216")
}
