package pool_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// namesUsers is a model whose summaries name each user that it has read of.
type namesUsers struct{}

func (namesUsers) Name() string { return "test:names" }

func (namesUsers) Generate(_ context.Context, req model.Request) (protocol.Message, error) {
	summary := "Summed up:"
	for _, user := range []string{"zebra-user", "yak-user"} {
		if strings.Contains(req.Messages[0].Content, user) {
			summary += " " + user
		}
	}
	return protocol.Message{Content: summary}, nil
}

func TestAnEraseOverwritesEverySummary(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	a := must(agent.New(f.Pool, agent.Config{
		Model:      script.New(script.Turn{Say: strings.Repeat("Noted. ", 100)}),
		Middleware: []agent.Middleware{agent.Summarize(agent.Summarizing{AfterTokens: 400, Keep: 1, Model: namesUsers{}})},
	}))
	say := func(user, thread string) agent.Result {
		return must(a.Run(f.Ctx, user, agent.Options{Scope: "acme", Meta: map[string]string{"user": user}, Thread: thread}))
	}
	say("zebra-user", "chatter")
	for range 7 {
		say("yak-user", "chatter")
	}
	if got := fmt.Sprint(say("yak-user", "chatter").Summaries); !strings.Contains(got, "zebra-user yak-user") {
		t.Fatalf("the summaries are %s", got)
	}

	f.erase(pool.EraseOptions{Scope: "acme", Meta: map[string]string{"user": "zebra-user"}})
	if got := fmt.Sprint(say("yak-user", "chatter").Summaries); !strings.Contains(got, "Summed up: yak-user") {
		t.Errorf("after the erase, the summaries are %s", got)
	}
	if files := f.filesWith("zebra-user"); len(files) > 0 {
		t.Errorf("the user is still in %v", files)
	}

	f.erase(pool.EraseOptions{Scope: "acme"})
	for _, text := range []string{"yak-user", "Summed up", "Noted."} {
		if files := f.filesWith(text); len(files) > 0 {
			t.Errorf("%s is still in %v", text, files)
		}
	}
	if info := must(f.Info(f.Ctx)); info.RunBytes > 0 {
		t.Errorf("%d bytes of runs are left", info.RunBytes)
	}
}
