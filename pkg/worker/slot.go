package worker

// A call's slot is freed only when all of its tries have returned, so that a tool which ignores
// cancellation cannot pile up goroutines without bound.

// stick counts a try that goes on after it was told to stop.
func (x *execution) stick() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.stuckTries++
	x.worker.log.Warn().Str("tool", x.spec.Name).Str("key", string(x.call.Key)).
		Msg("a try is stuck: it ignores its context, and keeps its slot until it returns")
}

func (x *execution) unstick() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.stuckTries--; x.stuckTries == 0 && x.handedOver {
		x.stuck.Add(-1)
		x.puller.Load().Release()
	}
}

func (x *execution) freeSlot() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.handedOver = x.stuckTries > 0; x.handedOver {
		x.stuck.Add(1)
		return
	}
	x.puller.Load().Release()
}
