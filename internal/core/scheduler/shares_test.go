package scheduler

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// sim drives a board by a clock of its own.
type sim struct {
	*board
	now time.Time
	seq uint64
}

func newSim() *sim { return &sim{board: newBoard(), now: time.Unix(1e9, 0)} }

func (s *sim) submit(tool, scope, run, serial string) *entry {
	s.seq++
	key := protocol.NewKey(run, 0, int(s.seq))
	s.add(&store.Call{Call: protocol.Call{Key: key, Name: tool, Scope: scope}, Serial: serial, Seq: s.seq}, s.now)
	return s.calls[key]
}

func (s *sim) release(tool string, room int) []*entry {
	taken, _, _ := s.take(s.tool(tool), protocol.ToolSpec{}, room, s.now)
	return taken
}

func TestScopesShareEquallyHoweverManyRunsTheyHave(t *testing.T) {
	s, served := newSim(), map[string]int{}
	for scope := range 10 {
		for n := range 200 {
			s.submit("t", fmt.Sprint(scope), fmt.Sprint("r", scope, "-", n%(scope+1)), "")
		}
	}
	for range 50 {
		for _, e := range s.release("t", 16) {
			served[e.run.scope.name]++
			s.finish(e, true)
		}
	}
	for scope, n := range served {
		if n < 72 || n > 88 {
			t.Errorf("scope %s got %d of 800", scope, n)
		}
	}
}

func TestANewcomerGoesBeforeAThousandBacklogsButCannotStarveThem(t *testing.T) {
	s := newSim()
	for n := range 5000 {
		s.submit("t", fmt.Sprint(n%1000), fmt.Sprint("r", n%1000), "")
	}
	for n := 0; ; n++ {
		s.now = s.now.Add(time.Second)
		newcomer := s.submit("t", fmt.Sprint("new", n), fmt.Sprint("new", n), "")
		next := s.release("t", 1)[0]
		if next != newcomer && n < 10 || n > 60 {
			t.Fatalf("after %d s, %s went next", n, next.key)
		} else if next != newcomer {
			return
		}
		s.finish(next, true)
	}
}

func TestAKeysCallsAreReleasedInOrderAndNoneIsLeftBehind(t *testing.T) {
	for seed := range uint64(200) {
		random, s := rand.New(rand.NewPCG(seed, 0)), newSim()
		var live []*entry
		release := func(tool string) []*entry {
			taken := s.release(tool, 3)
			for _, e := range taken {
				for _, other := range s.calls {
					if e.line != nil && other.line != nil && other.seq < e.seq && other.line.text == e.line.text && other.run.scope.name == e.run.scope.name {
						t.Fatalf("seed %d: %s was released before %s had finished", seed, e.key, other.key)
					}
				}
			}
			return taken
		}
		pick := func(of ...string) string { return of[random.IntN(len(of))] }
		for range 200 {
			s.now = s.now.Add(time.Second)
			switch action := random.IntN(6); {
			case action < 2 || len(live) == 0:
				live = append(live, s.submit(pick("t", "u"), pick("a", "b"), pick("r1", "r2"), pick("", "k1", "k2")))
			case action == 2:
				release(pick("t", "u"))
			case action == 3:
				s.putBack(live[random.IntN(len(live))], &store.Hold{Until: s.now.Add(5 * time.Second)})
			default:
				s.finish(live[random.IntN(len(live))], true)
			}
		}
		for s.now = s.now.Add(time.Hour); len(s.calls) > 0; {
			before := len(s.calls)
			release("t")
			release("u")
			for _, e := range s.calls {
				if e.state == out {
					s.finish(e, true)
				}
			}
			if len(s.calls) == before {
				t.Fatalf("seed %d: %d calls are never released", seed, before)
			}
		}
		if len(s.lines) > 0 {
			t.Fatalf("seed %d: %d keys are left", seed, len(s.lines))
		}
	}
}
