package api_test

import (
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestOnlyAClientThatAsksHearsThatItsCallsGoOn(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t, protocol.Settings{Lease: 250 * time.Millisecond})
	slow := pooltest.Blocker("slow")
	fleet.Serve(slow.Tool)
	s := serve(t, fleet, api.Config{})
	post := func(hear func(), headers ...string) {
		ctx := httptrace.WithClientTrace(s.ctx, &httptrace.ClientTrace{Got1xxResponse: func(int, textproto.MIMEHeader) error {
			hear()
			return nil
		}})
		response, err := s.client.Do(s.request(ctx, "POST /v1/calls", `{"name": "slow"}`, headers...))
		if err != nil {
			t.Error(err)
			return
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("got status %d", response.StatusCode)
		}
	}
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		post(func() { t.Error("a client that did not ask got an interim answer") })
	}()
	slow.AwaitRuns(t, 1)
	heard := 0
	post(func() {
		if heard++; heard == 2 {
			slow.Release()
		}
	}, "Prefer", "respond-async, Processing")
	<-answered
	if heard < 2 {
		t.Errorf("heard %d interim answers", heard)
	}
}
