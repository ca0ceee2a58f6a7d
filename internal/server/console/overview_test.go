package console_test

import (
	"errors"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func showWhyAWorkerRests(_ *testing.T, s scene) {
	crashed := tools.ReadyWhen(func() error { return errors.New("the <b>browser</b> has crashed") })
	s.fleet.Serve(pooltest.NewProbe("browse", nil, crashed).Tool, pooltest.NewProbe("look", nil).Tool)
	s.see("td .reason", "Not taking browse: the <b>browser</b> has crashed")
	s.see("td .badge", "limited")
}
