package protocol

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Key identifies a call within a pool as "run.turn.index", counting from 0. A batch is turn 0.
// When an agent middleware submits a call again, the index becomes "index-2" and so on.
type Key string

var keyPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}(\.(0|[1-9][0-9]{0,8})){2}(-([2-9]|[1-9][0-9]{1,8}))?$`)

// NewKey returns the key of the index-th call of a run's turn.
func NewKey(run string, turn, index int) Key {
	return Key(run + "." + strconv.Itoa(turn) + "." + strconv.Itoa(index))
}

// ParseKey checks that s is a key.
func ParseKey(s string) (Key, error) {
	if !keyPattern.MatchString(s) {
		return "", fmt.Errorf("%.80q is not a call's key, which looks like r8k2.0.1 (run.turn.index)", s)
	}
	return Key(s), nil
}

// Run returns the id of the run or batch that made the call.
func (k Key) Run() string {
	run, _, _ := strings.Cut(string(k), ".")
	return run
}

// Position returns the model turn that made the call, and the call's place in that turn.
func (k Key) Position() (turn, index int) {
	_, rest, _ := strings.Cut(string(k), ".")
	turnText, rest, _ := strings.Cut(rest, ".")
	indexText, _, _ := strings.Cut(rest, "-")
	turn, _ = strconv.Atoi(turnText)
	index, _ = strconv.Atoi(indexText)
	return turn, index
}

// Repeat returns the key for the n-th submission of the call. The first is k itself.
func (k Key) Repeat(n int) Key {
	if n <= 1 {
		return k
	}
	return k + Key("-"+strconv.Itoa(n))
}

// Compare orders keys by run, and then as their calls were made.
func (k Key) Compare(other Key) int {
	turn, index := k.Position()
	otherTurn, otherIndex := other.Position()
	return cmp.Or(cmp.Compare(k.Run(), other.Run()), turn-otherTurn, index-otherIndex, len(k)-len(other), cmp.Compare(k, other))
}
