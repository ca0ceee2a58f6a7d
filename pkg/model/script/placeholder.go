package script

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var placeholder = regexp.MustCompile(`\{\{\s*(\w+)\s*([^{}]*?)\s*\}\}`)

// past is the conversation from the user's last message on.
type past struct {
	prompt string
	// results has each turn's results, in call order. They go by position, as an agent may replace ids.
	results [][]string
	// background has the place in results of each placeholder, by its call's id. A late result takes that place.
	background map[string][2]int
}

func sinceLastPrompt(messages []protocol.Message) past {
	p := past{background: map[string][2]int{}}
	for _, message := range messages {
		switch last := len(p.results) - 1; {
		case message.Role == protocol.RoleUser:
			p = past{prompt: message.Content, background: map[string][2]int{}}
		case message.Role == protocol.RoleAssistant:
			p.results = append(p.results, nil)
		case message.Late:
			if at, found := p.background[message.Result.ToolCallID]; found {
				p.results[at[0]][at[1]] = message.Content
			}
		case last >= 0:
			if message.Placeholder {
				p.background[message.Result.ToolCallID] = [2]int{last, len(p.results[last])}
			}
			p.results[last] = append(p.results[last], message.Content)
		}
	}
	return p
}

// fill replaces the placeholders in the text of the turn that follows earlier.
// What it puts in is not searched for more.
func (p past) fill(say string, earlier []Turn) (text string, err error) {
	text = placeholder.ReplaceAllStringFunc(say, func(match string) string {
		value, mistake := p.lookUp(match, earlier)
		err = cmp.Or(err, mistake)
		return value
	})
	return text, err
}

func (p past) lookUp(match string, earlier []Turn) (string, error) {
	parts := placeholder.FindStringSubmatch(match)
	switch word, id := strings.ToLower(parts[1]), parts[2]; {
	case word == "prompt" && id == "":
		return p.prompt, nil
	case word == "results" && id == "":
		return strings.Join(p.resultsOf(len(earlier)-1), "\n"), nil
	case word == "result" && id != "":
		return p.result(id, earlier)
	}
	return "", fmt.Errorf("%.80q is not a placeholder: use {{prompt}}, {{results}} or {{result ID}}", match)
}

func (p past) result(id string, earlier []Turn) (string, error) {
	for n, turn := range slices.Backward(earlier) {
		i := slices.IndexFunc(turn.Calls, func(call protocol.ToolCall) bool { return call.ID == id })
		if i < 0 {
			continue
		}
		if results := p.resultsOf(n); i < len(results) {
			return results[i], nil
		}
		return "(no result)", nil
	}
	return "", fmt.Errorf("no call in an earlier turn has the id %.80q: give that id to the call to quote", id)
}

func (p past) resultsOf(turn int) []string {
	if turn < 0 || turn >= len(p.results) {
		return nil
	}
	return p.results[turn]
}
