package chaos

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// story builds the record of one call, a second to a step.
type story struct {
	History
	others  map[protocol.Key]*History
	strikes []Strike
	demands []Demand
	drains  map[string]time.Time
	trims   []time.Time
	lulls   []time.Time
	now     time.Time
	try     int
	stamp   string
}

const storyKey protocol.Key = "b0.0.5"

func (s *story) step() time.Time {
	s.now = s.now.Add(time.Second)
	return s.now
}

func (s *story) log(e protocol.Event) *story {
	e.Time, e.Try = s.step(), s.try
	s.Events = append(s.Events, e)
	return s
}

func (s *story) start() *story {
	s.try++
	return s.log(protocol.Event{Type: protocol.EventStarted, Worker: "w"})
}

func (s *story) run() *story {
	s.Ledger = append(s.Ledger, Execution{Key: storyKey, Tool: s.Call.Name, Args: string(s.Call.Args), Try: s.try, Worker: "w", Stamp: s.stamp, From: s.step(), Until: s.now})
	return s
}

func (s *story) decline() *story {
	s.run().Ledger[len(s.Ledger)-1].Declined = true
	return s
}

func (s *story) fail() *story { return s.log(protocol.Event{Type: protocol.EventFailed}) }

func (s *story) strike(kind Kind, worker string) *story {
	s.strikes = append(s.strikes, Strike{Kind: kind, Worker: worker, From: s.step(), Until: s.step()})
	return s
}

func (s *story) lose() *story { return s.start().run().strike(FreezeWorker, "w").fail() }

func (s *story) cancel() *story {
	s.Cancelled = s.step()
	return s
}

func (s *story) finish(result protocol.Result) *story {
	result = result.For(protocol.Call{Key: storyKey, ID: "call_0", Name: s.Call.Name})
	s.Seen = append(s.Seen, result)
	return s.log(protocol.Event{Type: protocol.EventFinished, Result: &result})
}

func (s *story) succeed() *story {
	return s.finish(protocol.Result{Status: protocol.StatusOK, Content: s.stamp})
}

func (s *story) end(kind protocol.Kind) *story {
	return s.finish(protocol.Result{Status: protocol.StatusError, Error: &protocol.Error{Kind: kind}})
}

// borrow answers with what another call, for the given item, put in the ledger.
func (s *story) borrow(item int) *story {
	other := newStory(s.Call.Name, item).start().run()
	other.Ledger[0].Key = "b0.0.1"
	s.others["b0.0.1"] = &other.History
	return s.finish(protocol.Result{Status: protocol.StatusOK, Content: "stamp", Cached: true})
}

// cancelBatch cancels the story's batch, which stops another of its calls on the given worker.
func (s *story) cancelBatch(worker string) *story {
	other := newStory(Pay, 1).start().run()
	other.Events[0].Worker, other.now, other.WithBatch = worker, s.cancel().now, true
	other.finish(protocol.Failure(protocol.Call{}, protocol.Errorf(protocol.KindOutcomeUnknown, "its run was cancelled"), 1))
	s.others["b0.0.1"], s.now = &other.History, other.now
	return s
}

// demand starts a worker that demands approval, and drain tells it to stop.
func (s *story) demand() *story {
	s.demands = append(s.demands, Demand{Worker: "strict", Launched: s.step(), From: s.step()})
	return s
}

func (s *story) drain() *story {
	s.demands[0].Until = s.step()
	return s
}

func (s *story) give() *story {
	s.Given = s.step()
	return s
}

func (s *story) approve() *story { return s.log(protocol.Event{Type: protocol.EventApproved}) }

func (s *story) wait() *story {
	s.now = s.now.Add(lease)
	return s
}

func (s *story) trim() *story {
	s.trims = append(s.trims, s.step())
	return s
}

// forget tells the caller that the result is gone, and storeForgotten says so in the log.
func (s *story) forget() *story {
	s.Forgotten = append(s.Forgotten, s.step())
	return s
}

func (s *story) storeForgotten() *story {
	result := protocol.Failure(protocol.Call{}, protocol.Errorf(protocol.KindOutcomeUnknown, "the pool no longer has its result"), 0)
	return s.log(protocol.Event{Type: protocol.EventFinished, Result: &result})
}

func (s *story) paid() *story { return s.start().run().succeed() }

func (s *story) lull() *story {
	s.lulls = append(s.lulls, s.step())
	return s
}

// other adds a Balance call of the story's scope and account, at a place in the waiting lane. The story's own is 5.
func (s *story) other(key protocol.Key, place uint64) *story {
	other := newStory(Balance, 1)
	other.Place, other.stamp, s.others[key] = place, "other", &other.History
	return other
}

// earlier adds a call of another batch that came before the story's.
func (s *story) earlier() *story { return s.other("b1.0.0", 4) }

// at sets the clock, and until ends the last execution. Both take seconds.
func (s *story) at(seconds int) *story {
	s.now = time.Time{}.Add(time.Duration(seconds) * time.Second)
	return s
}

func (s *story) until(seconds int) *story {
	s.Ledger[len(s.Ledger)-1].Until = s.at(seconds).now
	return s
}

// use runs a try on a state of the story's own session.
func (s *story) use(state string) *story {
	s.start().run().Ledger[len(s.Ledger)-1].State = statePrefix("", "1") + state
	return s
}

// inCart adds an earlier call of the story's session.
func (s *story) inCart(place uint64) *story {
	other := s.other(protocol.NewKey("b1", 0, int(place)), place)
	other.Call.Name = ViewCart
	return other
}

// opened has an earlier call use state a, and end at second 3.
func (s *story) opened() *story {
	s.inCart(1).use("a").succeed()
	return s.at(3)
}

func (s *story) lost(why string) *story {
	return s.finish(protocol.Failure(protocol.Call{}, protocol.Errorf(protocol.KindSessionLost, "%s", why), 0))
}

func (s *story) deploy(worker string) *story {
	s.drains = map[string]time.Time{worker: s.step()}
	return s
}

// reach has the last execution give a checkpoint, and save stores it too.
func (s *story) reach(step int) *story {
	s.Ledger[len(s.Ledger)-1].Reached = Checkpoint{Step: step}
	return s
}

func (s *story) save(step int) *story {
	return s.reach(step).log(protocol.Event{Type: protocol.EventCheckpoint, Checkpoint: fmt.Appendf(nil, `{"Step":%d}`, step)})
}

func (s *story) resume(step int) *story {
	s.start().run().Ledger[len(s.Ledger)-1].Resumed = Checkpoint{Step: step}
	return s
}

func (s *story) crash() *story { return s.strike(KillWorker, "w").fail() }

func (s *story) park() *story { return s.log(protocol.Event{Type: protocol.EventParked}) }

func (s *story) callBack(outcome protocol.CallbackOutcome) *story {
	s.Callbacks = append(s.Callbacks, Callback{Content: s.stamp, Outcome: outcome})
	return s
}

func newStory(tool string, item int) *story {
	return &story{History: History{Call: input{Item: item, Account: 1}.call("call_0", tool), Place: 5}, stamp: "stamp", others: map[protocol.Key]*History{}}
}

func TestCheck(t *testing.T) {
	const cancelled, unknown, unavailable = protocol.KindCancelled, protocol.KindOutcomeUnknown, protocol.KindUnavailable
	const accepted, repeated, late = protocol.CallbackAccepted, protocol.CallbackRepeated, protocol.CallbackLate
	for _, test := range []struct {
		name, tool string
		tell       func(*story)
		want       Rule
	}{
		{"success", Pay, func(s *story) { s.start().run().succeed() }, ""},
		{"retry after no effect", Pay, func(s *story) { s.start().decline().fail().start().run().succeed() }, ""},
		{"takeover", Put, func(s *story) { s.lose().start().run().succeed() }, ""},
		{"cache hit", CachedRead, func(s *story) { s.borrow(0) }, ""},
		{"cancel in the queue", Pay, func(s *story) { s.cancel().end(cancelled) }, ""},
		{"cancel during a read", Read, func(s *story) { s.start().run().cancel().end(cancelled) }, ""},
		{"cancel during a side effect", Pay, func(s *story) { s.start().run().cancel().end(unknown) }, ""},
		{"claimed after a cancel, not run", Pay, func(s *story) { s.cancelBatch("w").start().end(unknown) }, ""},
		{"run before its worker heard", Pay, func(s *story) { s.cancelBatch("x").start().run().end(unknown) }, ""},
		{"worker lost during a side effect", Pay, func(s *story) { s.lose().end(unknown) }, ""},
		{"tries used up by faults", Read, func(s *story) { s.lose().lose().lose().end(unavailable) }, ""},
		{"approved", Put, func(s *story) { s.demand().approve().start().run().succeed() }, ""},
		{"begun before a demand", Put, func(s *story) { s.start().demand().run().succeed() }, ""},
		{"begun after a demand ended", Put, func(s *story) { s.demand().drain().start().run().succeed() }, ""},
		{"demand of a worker that was lost", Put, func(s *story) { s.demand().strike(KillWorker, "strict").start().run().succeed() }, ""},
		{"queued before a demand", Put, func(s *story) { s.give().demand().start().fail().end(protocol.KindDenied) }, ""},
		{"repeated after a trim", Pay, func(s *story) { s.paid().wait().trim().storeForgotten().forget() }, ""},
		{"trimmed before its caller looked", Pay, func(s *story) { s.paid().wait().trim().forget().Seen = nil }, ""},
		{"result sent again after a trim", Pay, func(s *story) { s.paid().Events[1].Token = "t"; s.wait().trim().log(s.Events[1]) }, ""},
		{"claimed after a trim, not run", Pay, func(s *story) { s.paid().wait().trim().start().storeForgotten() }, ""},
		{"finished in a lull", Pay, func(s *story) { s.give().paid().lull() }, ""},
		{"given after a lull", Pay, func(s *story) { s.lull().give().paid() }, ""},
		{"key in order", Debit, func(s *story) { s.earlier().paid(); s.at(10).paid() }, ""},
		{"earlier call never ran", Debit, func(s *story) { s.earlier().cancel().end(cancelled); s.at(10).paid() }, ""},
		{"same key, other scope", Debit, func(s *story) { s.earlier().at(10).paid().Scope = "other"; s.paid() }, ""},
		{"other key", Debit, func(s *story) { s.earlier().at(10).paid().Call = input{Account: 2}.call("", Balance); s.paid() }, ""},
		{"beside a frozen try", Debit, func(s *story) {
			s.earlier().start().run().until(30).at(5).fail().end(unavailable)
			s.at(2).strike(FreezeWorker, "w").at(10).paid()
		}, ""},
		{"beside a cancelled try", Debit, func(s *story) {
			s.earlier().start().run().until(30).at(5).cancel().end(cancelled)
			s.at(10).paid()
		}, ""},
		{"state kept", AddToCart, func(s *story) { s.opened().use("a").succeed() }, ""},
		{"new state after a loss", AddToCart, func(s *story) { s.inCart(2).at(5).lost("stopped"); s.opened().at(10).use("b").succeed() }, ""},
		{"lost with its worker", AddToCart, func(s *story) { s.opened().strike(KillWorker, "w").lost("stopped") }, ""},
		{"lost in a deploy", AddToCart, func(s *story) { s.opened().deploy("w").lost("stopped") }, ""},
		{"lost when idle", AddToCart, func(s *story) { s.opened().wait().lost("it was idle") }, ""},
		{"lost to a cancel", AddToCart, func(s *story) { s.inCart(1).use("a").cancel().end(cancelled); s.at(5).lost("would not stop") }, ""},
		{"given before a loss was told", AddToCart, func(s *story) { s.inCart(2).at(5).lost("stopped"); s.opened().give().at(10).lost("stopped") }, ""},
		{"lost before it was opened", AddToCart, func(s *story) { s.give().strike(KillWorker, "x").lost("stopped") }, ""},
		{"resumed", Encode, func(s *story) { s.resume(0).save(1).save(2).reach(3).crash().resume(2).succeed() }, ""},
		{"side effect lost after a checkpoint", Migrate, func(s *story) { s.resume(0).save(1).crash().end(unknown) }, ""},
		{"called back twice", Ship, func(s *story) { s.start().run().park().callBack(accepted).succeed().callBack(repeated) }, ""},
		{"called back early", Ship, func(s *story) { s.start().run().callBack(accepted).succeed() }, ""},
		{"cancel while parked", Ship, func(s *story) { s.start().run().park().cancel().end(unknown).callBack(late) }, ""},
		{"run after a cancel ended a parked call", Pay, func(s *story) {
			other := s.cancelBatch("w").start().run().end(unknown).others["b0.0.1"]
			other.Events = slices.Insert(other.Events, 1, protocol.Event{Type: protocol.EventParked})
		}, ""},

		{"passed a call of its session", AddToCart, func(s *story) { s.inCart(1).at(10).use("a").succeed(); s.use("a").succeed() }, OutOfOrder},
		{"beside a call of its session", AddToCart, func(s *story) { s.inCart(1).use("a").until(30).succeed(); s.at(10).use("a").succeed() }, Overlapped},
		{"another scope's state", AddToCart, func(s *story) { s.use("a").succeed().Scope = "other" }, ForeignState},
		{"another name's state", AddToCart, func(s *story) { s.use("a").succeed().Ledger[0].State = statePrefix("", "12") }, ForeignState},
		{"new state in silence", AddToCart, func(s *story) { s.opened().strike(KillWorker, "w").use("b").succeed() }, SilentLoss},
		{"new state between tries", ViewCart, func(s *story) { s.use("a").crash().use("b").succeed() }, SilentLoss},
		{"new state after an older loss", AddToCart, func(s *story) {
			s.inCart(1).lost("stopped")
			s.inCart(2).at(5).use("a").succeed()
			s.at(10).use("b").succeed()
		}, SilentLoss},
		{"lost for no reason", AddToCart, func(s *story) { s.opened().wait().lost("stopped") }, UnexplainedLoss},
		{"lost, fault elsewhere", AddToCart, func(s *story) { s.opened().strike(KillWorker, "x").deploy("y").lost("stopped") }, UnexplainedLoss},
		{"idle too soon", AddToCart, func(s *story) { s.opened().lost("it was idle") }, UnexplainedLoss},
		{"loss told twice", AddToCart, func(s *story) { s.inCart(2).at(5).lost("it was idle"); s.opened().at(10).give().lost("it was idle") }, UnexplainedLoss},
		{"lost with no session", Pay, func(s *story) { s.lost("stopped") }, UnexplainedError},
		{"ran, yet lost", AddToCart, func(s *story) { s.use("a").strike(KillWorker, "w").lost("stopped") }, HiddenEffect},
		{"begun anew", Encode, func(s *story) { s.resume(0).save(1).crash().resume(0).succeed() }, WrongCheckpoint},
		{"older checkpoint", Encode, func(s *story) { s.resume(0).save(1).save(2).crash().resume(1).succeed() }, WrongCheckpoint},
		{"checkpoint from nowhere", Encode, func(s *story) { s.resume(1).succeed() }, WrongCheckpoint},
		{"failed try's checkpoint dropped", Encode, func(s *story) { s.start().decline().save(1).reach(2).fail().resume(1).succeed() }, WrongCheckpoint},
		{"side effect resumed", Migrate, func(s *story) { s.resume(0).save(1).crash().resume(1).succeed() }, RepeatedEffect},
		{"run after parking", Export, func(s *story) { s.start().run().strike(CutWorker, "w").park().callBack(accepted).paid() }, RanAfterParking},
		{"success with no callback", Ship, func(s *story) { s.start().run().park().succeed() }, WrongCallback},
		{"another call's callback", Ship, func(s *story) { s.start().run().park().stamp = "other"; s.callBack(accepted).succeed() }, FalseSuccess},
		{"accepted twice", Ship, func(s *story) { s.start().run().park().callBack(accepted).succeed().callBack(accepted) }, WrongCallback},
		{"accepted, yet cancelled", Export, func(s *story) { s.start().run().callBack(accepted).cancel().end(cancelled) }, WrongCallback},
		{"parked, and ended with its worker", Ship, func(s *story) { s.start().run().strike(KillWorker, "w").park().end(unknown) }, WrongCallback},
		{"stranded until a later fault", Pay, func(s *story) { s.give().lull().strike(KillScheduler, "x").paid() }, Stranded},
		{"stranded between tries", Pay, func(s *story) { s.give().start().decline().fail().lull().paid() }, Stranded},
		{"passed another batch's call", Debit, func(s *story) { s.earlier().at(10).paid(); s.paid() }, OutOfOrder},
		{"passed its own batch's call, stored late", Debit, func(s *story) { s.other("b0.0.4", 6).at(10).paid(); s.paid() }, OutOfOrder},
		{"passed a call between its tries", Debit, func(s *story) { s.earlier().start().decline().fail().at(20).paid(); s.at(10).paid() }, OutOfOrder},
		{"passed a call before its takeover", Debit, func(s *story) {
			s.earlier().start().run().at(5).fail().at(20).paid()
			s.at(2).strike(FreezeWorker, "w").at(10).paid()
		}, OutOfOrder},
		{"keyed, yet never in the waiting lane", Debit, func(s *story) { s.paid().Place = 0 }, OutOfOrder},
		{"beside an earlier call", Debit, func(s *story) { s.earlier().start().run().until(30).succeed(); s.at(10).paid() }, Overlapped},
		{"beside a try that never ended", Debit, func(s *story) { s.earlier().start().run().until(0); s.at(10).paid() }, Overlapped},
		{"beside a try that outlasted its fault", Debit, func(s *story) {
			s.earlier().start().run().until(30).succeed()
			s.at(2).strike(FreezeWorker, "w").at(10).paid()
		}, Overlapped},
		{"beside a lost try, fault elsewhere", Debit, func(s *story) {
			s.earlier().start().run().until(30).at(5).fail().end(unavailable)
			s.at(2).strike(FreezeScheduler, "x").at(10).paid()
		}, Overlapped},
		{"run against a demand", Put, func(s *story) { s.demand().start().run().succeed() }, Unapproved},
		{"run again against a demand", Put, func(s *story) { s.lose().demand().start().run().succeed() }, Unapproved},
		{"run against a demand, fault elsewhere", Put, func(s *story) { s.demand().strike(KillWorker, "x").start().run().succeed() }, Unapproved},
		{"denied, not held", Put, func(s *story) { s.demand().give().end(protocol.KindDenied) }, UnexplainedError},
		{"denied with no demand", Put, func(s *story) { s.give().end(protocol.KindDenied) }, UnexplainedError},
		{"forgotten before it finished", Pay, func(s *story) { s.forget().paid().wait().trim() }, FalselyForgotten},
		{"forgotten within a lease", Pay, func(s *story) { s.paid().forget().wait().trim() }, FalselyForgotten},
		{"forgotten with no trim", Pay, func(s *story) { s.trim().paid().wait().forget() }, FalselyForgotten},
		{"run again after a trim", Read, func(s *story) { s.start().run().succeed().wait().trim().start().run() }, Unadmitted},
		{"another result after a trim", Pay, func(s *story) { s.paid().wait().trim().end(cancelled) }, TwoResults},
		{"doubled execution", Pay, func(s *story) { s.lose().start().run().succeed() }, RepeatedEffect},
		{"run in a slot that a cancel freed", Pay, func(s *story) { s.cancelBatch("w").start().run().end(unknown) }, AfterCancel},
		{"one try run twice", Read, func(s *story) { s.start().run().run().succeed() }, Unadmitted},
		{"execution with no try", Read, func(s *story) { s.run().succeed() }, Unadmitted},
		{"result never stored", Pay, func(s *story) { s.start().run().succeed().Events = s.Events[:1] }, NoResult},
		{"result never delivered", Pay, func(s *story) { s.start().run().succeed().Seen = nil }, NoResult},
		{"result stored twice", Pay, func(s *story) { s.start().run().succeed().succeed() }, TwoResults},
		{"caller saw another result", Pay, func(s *story) { s.start().run().succeed().Seen[0].Content = "other" }, TwoResults},
		{"cancel saw another result", Pay, func(s *story) { s.start().run().succeed().CancelSaw = []protocol.Result{{}} }, TwoResults},
		{"result under another id", Pay, func(s *story) { s.start().run().succeed().Call.ID = "call_1" }, Misdelivered},
		{"try after the result", Read, func(s *story) { s.cancel().end(cancelled).start() }, AfterResult},
		{"false success", Pay, func(s *story) { s.start().succeed() }, FalseSuccess},
		{"success of a declined try", Pay, func(s *story) { s.start().decline().succeed() }, FalseSuccess},
		{"cache hit for other arguments", CachedRead, func(s *story) { s.borrow(1) }, FalseSuccess},
		{"cache hit for a side effect", Pay, func(s *story) { s.borrow(0) }, FalseSuccess},
		{"ran, yet cancelled", Pay, func(s *story) { s.start().run().cancel().end(cancelled) }, HiddenEffect},
		{"unknown for no reason", Pay, func(s *story) { s.start().run().end(unknown) }, UnexplainedUnknown},
		{"unknown with no try", Pay, func(s *story) { s.cancel().end(unknown) }, UnexplainedUnknown},
		{"unknown for a read", Read, func(s *story) { s.lose().end(unknown) }, UnexplainedUnknown},
		{"unknown, fault elsewhere", Pay, func(s *story) { s.start().strike(KillWorker, "x").end(unknown) }, UnexplainedUnknown},
		{"unknown, broker killed", Pay, func(s *story) { s.start().strike(KillLeader, "").end(unknown) }, UnexplainedUnknown},
		{"unknown, fault before", Pay, func(s *story) { s.strike(CutWorker, "w").start().end(unknown) }, UnexplainedUnknown},
		{"unknown, fault after", Pay, func(s *story) { s.start().end(unknown).strike(CutWorker, "w") }, UnexplainedUnknown},
		{"unknown, cancel after", Pay, func(s *story) { s.start().end(unknown).cancel() }, UnexplainedUnknown},
		{"cancelled unasked", Read, func(s *story) { s.end(cancelled) }, UnexplainedError},
		{"error with tries left", Read, func(s *story) { s.lose().end(unavailable) }, UnexplainedError},
		{"last try lost to no fault", Read, func(s *story) { s.lose().lose().start().fail().end(unavailable) }, UnexplainedError},
		{"slow tool taken over", Read, func(s *story) { s.start().run().fail().start().run().succeed() }, UnexplainedRetry},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newStory(test.tool, 0)
			test.tell(s)
			s.others[storyKey] = &s.History
			var got, want []Rule
			for _, v := range Check(Record{Calls: s.others, Strikes: s.strikes, Demands: s.demands, Drains: s.drains, SessionIdle: 3 * time.Second, Trims: s.trims, Lulls: s.lulls}) {
				if v.Key == storyKey {
					got = append(got, v.Rule)
				}
			}
			if test.want != "" {
				want = append(want, test.want)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("broken rules (-want +got):\n%s", diff)
			}
		})
	}
}
