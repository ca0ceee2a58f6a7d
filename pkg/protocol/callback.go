package protocol

// CallbackOutcome says what became of a callback that had a good token.
type CallbackOutcome string

// The outcomes of a callback.
const (
	CallbackAccepted CallbackOutcome = "accepted" // it is the call's result
	CallbackRepeated CallbackOutcome = "repeated" // its token had been used, so it changed nothing
	CallbackLate     CallbackOutcome = "late"     // the call had ended or moved on, so it is kept as a note
)
