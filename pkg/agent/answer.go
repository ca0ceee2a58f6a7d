package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	maxCorrections = 2
	// The starts of the messages that ask for another answer.
	unfitAnswer = "Your answer does not fit the required JSON Schema. Give it again, as JSON alone. "
	emptyAnswer = "Your last turn was empty. Give your answer now, even if you have said it before."
)

// endStep runs the last hooks and, unless one of them jumps back, gives the run its answer.
func (d *driver) endStep(ctx context.Context, next *draft) error {
	err := next.runHooks(ctx, "AfterAgent", true, func(m Middleware) Hook { return m.AfterAgent }, ToEnd)
	if err != nil || Jump(next.step.Next) != ToEnd {
		return err
	}
	next.step.Status = protocol.RunOK
	var results []protocol.Result
	for _, message := range slices.Backward(next.run.Messages[len(d.rec.thread.messages):]) {
		if message.Result != nil {
			results = append(results, *message.Result)
		}
		if message.Role != protocol.RoleAssistant {
			continue
		}
		slices.Reverse(results)
		if i := slices.IndexFunc(results, d.returnsDirectly); i >= 0 {
			next.step.Answer, next.step.Value = results[i].Content, results[i].Value
		} else {
			next.step.Answer = message.Content
			next.step.Value, _ = d.answerValue(message.Content) // a hook may have ended the run without one
		}
		break
	}
	return nil
}

// returnsDirectly reports whether a result ends the run, as its answer.
func (d *driver) returnsDirectly(result protocol.Result) bool {
	return result.Status == protocol.StatusOK && slices.Contains(d.config.ReturnDirect, result.Name)
}

// checkAnswer asks the model again if its answer is empty, or does not fit the output schema.
// One that it gave without the results of its background calls is not final.
func (d *driver) checkAnswer(next *draft, answer string) error {
	if len(d.rec.out) > 0 {
		next.step.Next = string(ToModel)
		return nil
	}
	if strings.TrimSpace(answer) == "" {
		if d.countCorrections(next, emptyAnswer) >= maxCorrections {
			return fmt.Errorf("the model's answer is empty, after %d corrections: reword the prompt, or try another model", maxCorrections)
		}
		return next.askAgain(emptyAnswer)
	}
	_, err := d.answerValue(answer)
	if err == nil {
		return nil
	}
	if d.countCorrections(next, unfitAnswer) >= maxCorrections {
		return fmt.Errorf("the model's answer does not fit the output schema, after %d corrections: %w", maxCorrections, err)
	}
	return next.askAgain(unfitAnswer + err.Error())
}

// countCorrections counts this run's messages that start with a correction.
func (d *driver) countCorrections(next *draft, correction string) (n int) {
	for _, message := range next.run.Messages[len(d.rec.thread.messages):] {
		if message.Role == protocol.RoleUser && strings.HasPrefix(message.Content, correction) {
			n++
		}
	}
	return n
}

func (n *draft) askAgain(correction string) error {
	return n.apply(Command{Messages: []protocol.Message{{Role: protocol.RoleUser, Content: correction}}, Goto: ToModel})
}

// fenced matches the code fence that models without a JSON mode put around their answers.
var fenced = regexp.MustCompile("(?is)^```(?:json)?(.*)```$")

// answerValue returns an answer as JSON that fits the output schema, or nil without a schema.
func (d *driver) answerValue(answer string) (json.RawMessage, error) {
	if d.output == nil {
		return nil, nil
	}
	value := json.RawMessage(strings.TrimSpace(fenced.ReplaceAllString(strings.TrimSpace(answer), "$1")))
	if !json.Valid(value) {
		return nil, errors.New("it is not JSON")
	}
	if err := d.output.Validate(value); err != nil {
		return nil, err
	}
	return value, nil
}
