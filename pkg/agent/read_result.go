package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/excerpt"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	readResultName = "read_result"
	// maxListedCalls is the most calls that the answer to a wrong id lists.
	maxListedCalls = 20
)

type resultQuery struct {
	ID     string `json:"id" description:"The id of the tool call whose result to read. If you do not know it, give the tool's name to get the ids of its calls."`
	Offset int    `json:"offset,omitempty" minimum:"0" description:"The byte at which to start reading or searching. The default is 0."`
	Find   string `json:"find,omitempty" maxLength:"200" description:"Plain text to search for, in any letter case. Leave it out to read a page."`
}

// ReadResults gives the model the tool read_result, which pages through or searches the text of a result
// that was cut, cleared or summarized away. The notice on such a result then says how to read on.
// It reads the run's own conversation, so it sees a result as the WrapToolCall wrappers left it.
func ReadResults() Middleware {
	const description = "Read or search the result of an earlier tool call in this conversation, without running that tool again. " +
		"Use it when a result was cut, cleared or left out of a summary. It gives a page from offset or, with find, the offset of each match with the text around it."
	tool := tools.New(readResultName, description, readResult, tools.ReadOnly())
	return Middleware{Name: "read_results", Tools: []*tools.Tool{tool}, builtIn: true, dispensable: true}
}

// readsResults reports whether the model has read_result.
func (a *Agent) readsResults() bool { return a.builtIn[readResultName] }

func readResult(ctx context.Context, in resultQuery) (string, error) {
	d := driverFrom(ctx)
	whole, err := d.readableText(ctx, strings.TrimSpace(in.ID), RunFrom(ctx).Messages)
	if err != nil {
		return "", err
	}
	if in.Offset >= len(whole) {
		return "", protocol.Errorf(protocol.KindInvalidArgs, "offset %d is past the end: the result has %d bytes, and starts at offset 0", in.Offset, len(whole))
	}
	room := d.uncutBytes()
	var text string
	var fits bool
	if in.Find == "" {
		text, fits = excerpt.Page(whole, in.Offset, room)
	} else {
		text, fits = excerpt.Find(whole, in.Find, in.Offset, room)
	}
	if !fits {
		return "", protocol.Errorf(protocol.KindInvalidArgs, "no room: make fewer calls in one turn")
	}
	return text, nil
}

// readableText returns the text of the result under an id, or an error that tells the model what to do instead.
func (d *driver) readableText(ctx context.Context, id string, loaded []protocol.Message) (string, error) {
	message, found, err := d.wholeResult(ctx, id)
	switch {
	case err != nil:
		return "", err
	case found && message.Unwrapped:
		return "", protocol.Errorf(protocol.KindDenied, "that call's run ended before it could check the result, so it cannot be read: make the call again if that is safe")
	case found:
		return message.Result.Content, nil
	}
	older, err := d.summarizedExchanges(ctx)
	if err != nil {
		return "", err
	}
	var all []protocol.Message
	for _, e := range older {
		all = append(all, e.Messages...)
	}
	return "", protocol.Errorf(protocol.KindInvalidArgs, "no result in this conversation has the id %.80q. %s", id, listAnswered(append(all, loaded...), id))
}

// listAnswered lists the newest calls that have results: those to the given tool, if there are any.
func listAnswered(messages []protocol.Message, tool string) string {
	var all, ofTool []string
	for _, message := range slices.Backward(messages[:max(len(messages)-1, 0)]) { // the last has the open calls
		for _, call := range message.Calls {
			if call.Name == readResultName {
				continue
			}
			line := fmt.Sprintf("%s: %.64s %s", call.ID, call.Name, shorten.Chars(string(call.Args), 80, "…"))
			all = append(all, line)
			if call.Name == tool {
				ofTool = append(ofTool, line)
			}
		}
	}
	if len(ofTool) > 0 {
		all = ofTool
	}
	if len(all) == 0 {
		return "There is no earlier call to list."
	}
	return "Use an id from these calls, which are the newest:\n" + strings.Join(all[:min(len(all), maxListedCalls)], "\n")
}
