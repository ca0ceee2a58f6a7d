package protocol

// Reason says why a call waits.
type Reason string

// The reasons. Those named like a tool's setting mean that its limit is reached.
const (
	WaitsForSlot             Reason = "slots"
	WaitsForShare            Reason = "share"
	WaitsForWorker           Reason = "no_worker"
	WaitsForSerial           Reason = "serial"
	WaitsForScopeConcurrency Reason = "scope_concurrency"
	WaitsForFleetConcurrency Reason = "fleet_concurrency"
	WaitsForSession          Reason = "max_sessions"
	WaitsForScopeRate        Reason = "scope_rate"
	WaitsForRate             Reason = "rate"
	WaitsForCoolOff          Reason = "cool_off"
	WaitsForRetry            Reason = "retry"
	WaitsForResume           Reason = "paused"
	WaitsForScheduler        Reason = "no_scheduler"
)

// WaitsForCallback is the wait of a parked call. That is no part of a backlog, so Reasons leaves it out.
const WaitsForCallback Reason = "callback"

// Reasons lists every reason for a backlog.
func Reasons() []Reason {
	return []Reason{
		WaitsForSlot, WaitsForShare, WaitsForWorker, WaitsForSerial, WaitsForScopeConcurrency, WaitsForFleetConcurrency,
		WaitsForScopeRate, WaitsForRate, WaitsForCoolOff, WaitsForRetry, WaitsForResume, WaitsForScheduler, WaitsForSession,
	}
}

// NeedsWorkers reports whether more workers would end the wait sooner.
func (r Reason) NeedsWorkers() bool {
	return r == WaitsForSlot || r == WaitsForShare || r == WaitsForWorker || r == WaitsForSession
}

// Explain words the reason for a person, to follow "it waits for".
func (r Reason) Explain() string {
	switch r {
	case WaitsForSlot:
		return "a free slot"
	case WaitsForShare:
		return "its share of the slots, which other calls want too"
	case WaitsForWorker:
		return "a worker to serve its tool"
	case WaitsForSerial:
		return "an earlier call with the same serial key, or of its session"
	case WaitsForScopeConcurrency, WaitsForFleetConcurrency, WaitsForScopeRate, WaitsForRate:
		return "the tool's " + string(r) + " limit"
	case WaitsForSession:
		return "a worker with room for another session"
	case WaitsForCoolOff:
		return "its scope's cool-off, as the tool was told to slow down"
	case WaitsForRetry:
		return "its next try"
	case WaitsForCallback:
		return "its callback"
	case WaitsForResume:
		return "its tool to be resumed"
	case WaitsForScheduler:
		return "a scheduler, which runs in a server, a waiting caller, or a worker that may store calls"
	}
	return string(r)
}
