package model_test

import (
	"errors"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
)

func TestAContextThatIsTooLongIsKnown(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for name, c := range map[string]struct {
			reply modeltest.Reply
			want  bool
		}{
			"its own":        {modeltest.TooLong(provider), true},
			"llama.cpp":      {modeltest.Reply{Status: 400, Raw: `{"error":{"code":400,"type":"exceed_context_size_error","message":"request (9 tokens) exceeds the available context size (8 tokens)"}}`}, true},
			"Ollama":         {modeltest.Reply{Status: 400, Raw: `{"error":"prompt too long; exceeded max context length by 1 tokens"}`}, true},
			"a large body":   {modeltest.Fail(413, "request too large"), true},
			"a rate limit":   {modeltest.Fail(429, "input token count per minute exceeded"), false},
			"any other rule": {modeltest.Fail(400, "a tool's name is too long"), false},
		} {
			m, _ := start(t, provider, c.reply)
			if _, err := m.Generate(t.Context(), after()); errors.Is(err, model.ErrContextTooLong) != c.want {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}
