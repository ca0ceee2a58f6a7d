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

func showToolsInADeploy(_ *testing.T, s scene) {
	tool := func(name string, opts ...tools.Option) *tools.Tool { return pooltest.NewProbe(name, nil, opts...).Tool }
	s.fleet.Register(tool("lonely"))
	s.fleet.Register(tool("search"), tool("legacy"))
	s.fleet.Serve(tool("search"), tool("browse", tools.ReadyWhen(func() error { return errors.New("it crashed") })))
	s.fleet.Serve(tool("search", tools.ReadOnly()))
	for name, state := range map[string]string{"lonely": "no worker", "legacy": "dropped", "browse": "unavailable", "search": "workers disagree"} {
		s.see(`tr:has(a[href$="tool=`+name+`"]) .badge`, state)
	}
}
