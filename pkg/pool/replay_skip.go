package pool

// Skip is why a replay left a call alone.
type Skip string

// The reasons to skip a call. Naming it by key overrides the last four.
const (
	SkipPending     Skip = "pending"
	SkipWrites      Skip = "writes"
	SkipMissingTool Skip = "missing_tool"
	SkipNeverATool  Skip = "never_a_tool"
	SkipHappened    Skip = "happened"
	SkipNeedsKey    Skip = "needs_key"
	SkipRecovered   Skip = "recovered"
	SkipUnsettled   Skip = "unsettled"
	SkipDuplicate   Skip = "duplicate"
)

// Reason explains s to a person.
func (s Skip) Reason() string {
	switch s {
	case SkipPending:
		return "there is no result"
	case SkipWrites:
		return "only read-only tools are replayed by default"
	case SkipMissingTool:
		return "the tool is missing: no live worker serves it"
	case SkipNeverATool:
		return "the tool was unknown then, and still is"
	case SkipHappened:
		return "the call is known to have taken effect"
	case SkipNeedsKey:
		return "a call that was denied or cancelled, or may have taken effect, is replayed only when named by key"
	case SkipRecovered:
		return "the original call, or a replay of it, has succeeded or is known to have taken effect"
	case SkipUnsettled:
		return "an earlier replay is pending, or may have taken effect"
	case SkipDuplicate:
		return "a call and its earlier replays are replayed only once"
	}
	return string(s)
}
