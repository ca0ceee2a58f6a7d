package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func echo[In any](opts ...tools.Option) *tools.Tool {
	return tools.New("echo", "Repeat the input.", func(_ context.Context, in In) (In, error) { return in, nil }, opts...)
}

func TestSchemaFollowsTags(t *testing.T) {
	type Page struct {
		Limit int `json:"limit" default:"10" minimum:"1" description:"Most rows."`
	}
	type Query struct {
		Page
		States []string `json:"states" enum:"open, shut" minItems:"1"`
		To     *struct {
			Zip string `json:"zip" pattern:"^\\d+$"`
		} `json:"to"`
		Secret string `json:"-"`
	}
	want := `{"type":"object","properties":{"limit":{"type":"integer","description":"Most rows.","default":10,"minimum":1},` +
		`"states":{"type":"array","items":{"type":"string","enum":["open","shut"]},"minItems":1},` +
		`"to":{"type":"object","properties":{"zip":{"type":"string","pattern":"^\\d+$"}},"required":["zip"],"additionalProperties":false}},` +
		`"required":["states"],"additionalProperties":false}`
	if tool := echo[Query](); string(tool.Spec().Parameters) != want {
		t.Errorf("got %s, %v\nwant %s", tool.Spec().Parameters, tool.Err(), want)
	}
}

func TestSpecialTypesArriveWhole(t *testing.T) {
	type In struct {
		When  time.Time
		Data  []byte
		Raw   json.RawMessage
		Big   *big.Int
		Addr  netip.Addr
		Loose map[string]any
		ID    int64 `json:",string"`
	}
	input := `{"When":"2026-01-02T03:04:05Z","Data":"aGk=","Raw":{"a":[1]},"Big":123456789012345678901234567890,` +
		`"Addr":"192.0.2.1","Loose":{"n":9007199254740993},"ID":"7"}`
	if got, err := echo[In]().Invoke(t.Context(), input); err != nil || got.Content != input {
		t.Errorf("got %s, %v", got.Content, err)
	}
}

func TestNumberTooBigForItsField(t *testing.T) {
	_, err := echo[struct{ N int64 }]().Invoke(t.Context(), `{"N":99999999999999999999}`)
	wantError(t, err, protocol.KindInvalidArgs, "N: number 99999999999999999999 does not fit in int64")
}

func TestDefinitionMistakes(t *testing.T) {
	type Tree struct{ Kids []Tree }
	type BadDefault struct {
		N int `default:"0" minimum:"1"`
	}
	type BadEnum struct {
		N int `enum:"1,two"`
	}
	type BadBound struct {
		S string `minimum:"1"`
	}
	for want, tool := range map[string]*tools.Tool{
		"needs a description":         echo[any](tools.Configure(func(s *protocol.ToolSpec) { s.Description = " " })),
		"needs a function":            tools.Raw(protocol.ToolSpec{Name: "a", Description: "A."}, nil),
		"only a read-only tool":       echo[any](tools.Cache(time.Second)),
		"use a struct":                echo[string](),
		"tools.Parameters":            echo[Tree](),
		"output: not a valid":         echo[any](tools.Output(`{"type":7}`)),
		`field N: default "0"`:        echo[BadDefault](),
		`field N: enum value "two"`:   echo[BadEnum](),
		"field S: the minimum tag is": echo[BadBound](),
	} {
		if _, err := tool.Invoke(t.Context(), nil); tool.Err() == nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v and %v, want %q", tool.Err(), err, want)
		}
	}
	if err := echo[Tree]().With(tools.Parameters(`{"type":"object"}`)).Err(); err != nil {
		t.Errorf("with an explicit schema: %v", err)
	}
}
