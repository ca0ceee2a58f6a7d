package tools_test

import (
	"context"
	"encoding/json"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestArgumentsAreReadAsEncodingJSONWould(t *testing.T) {
	type Inner struct{ Depth int }
	type In struct {
		Inner
		Text    string `json:"text"`
		Quoted  int    `json:",string"`
		Number  json.Number
		Digits  json.Number `json:",string"`
		Maybe   *json.Number
		Loose   any
		Map     map[string]any
		Keys    map[int]bool
		Pair    [2]int
		Bytes   []byte
		Raw     json.RawMessage
		When    time.Time
		Wait    time.Duration
		Addr    netip.Addr
		Named   Inner  `json:",inline"` //nolint:staticcheck // as other encoders have it
		Odd     string `json:"$a b"`
		Skipped string `json:"-"`
	}
	var got In
	tool := tools.New("read", "Read arguments.", func(_ context.Context, in In) (string, error) { got = in; return "", nil },
		tools.Parameters(`{"type":"object"}`))
	for _, input := range []string{
		`{}`, `{"TEXT":"a","depth":2,"other":1,"Skipped":"x"}`, `{"text":"a","text":"b"}`, "{\"text\":\"\xff\\ud800\"}", `{"text":null}`, `{"text":1}`,
		`{"Quoted":"7"}`, `{"Quoted":7}`, `{"Number":1e400}`, `{"Number":"12"}`, `{"Number":"x"}`, `{"Number":null}`, `{"Digits":"1.50"}`,
		`{"Maybe":null}`, `{"Maybe":3}`, `{"Loose":-0.10}`, `{"Loose":[9007199254740993,{"a":[1.0,null,"2"]}]}`, `{"Map":{"a":1,"b":{"c":2}}}`,
		`{"Keys":{"1":true}}`, `{"Keys":{"x":true}}`, `{"Pair":[1]}`, `{"Pair":[1,2,3]}`, `{"Bytes":"YQ=="}`, `{"Bytes":[97]}`, `{"Raw":{ "a": 1 }}`, `{"Raw":null}`,
		`{"When":"2020-01-02T03:04:05Z"}`, `{"When":"then"}`, `{"Wait":5}`, `{"Addr":"192.0.2.1"}`, `{"Depth":1.0}`,
		`{"Named":{"Depth":1},"$a b":"c"}`, `{"Te_xt":"a","Te-xt":"b"}`,
	} {
		var want In
		decoder := json.NewDecoder(strings.NewReader(input))
		decoder.UseNumber()
		wantErr := decoder.Decode(&want)
		_, err := tool.Run(t.Context(), json.RawMessage(input))
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v, %v", input, got, err, want, wantErr)
		}
	}
}
