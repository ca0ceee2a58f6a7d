package args_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/dlclark/regexp2/v2"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func wantInvalid(t *testing.T, input string, err error, want string) {
	t.Helper()
	e, ok := errors.AsType[*protocol.Error](err)
	if !ok || e.Kind != protocol.KindInvalidArgs || !strings.Contains(e.Message, want) {
		t.Errorf("%.80s: got %.400v, want invalid_args with %q", input, err, want)
	}
}

func TestObject(t *testing.T) {
	for input, want := range map[string]string{
		"": "{}", " null\r\n": "{}", `""`: "{}", `"null"`: "{}", `"{\"a\":1}"`: `{"a":1}`,
		` {"b": 1, "a": 2}`: `{"b": 1, "a": 2}`, nested(protocol.MaxNesting): nested(protocol.MaxNesting),
	} {
		if got, err := args.Object([]byte(input)); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", input, got, err, want)
		}
	}
}

func TestUnreadableArgumentsAreRefusedWithTheCause(t *testing.T) {
	schema := compile(t, `{}`)
	cutOff := `{"path": "n.txt", "body": "first li`
	for input, want := range map[string]string{
		cutOff: "ends too early", string(protocol.ArgsFromText(cutOff)): "ends too early", `{"a":[1,`: "ends too early",
		`[1]`: "not [1]", `7`: "not 7", `{}{}`: "more text follows", `{'a':1}`: "at byte 1", `{"a":[1,]}`: "not valid JSON",
		`{"a":{"b":1,"b":2}}`: "a.b: is given twice", "{\"a\":\"\xff\"}": "UTF-8",
		nested(protocol.MaxNesting + 1): "128 levels", strings.Repeat("[", 1<<20): "128 levels",
	} {
		_, err := args.Object([]byte(input))
		wantInvalid(t, input, err, want)
		_, err = schema.Check([]byte(input))
		wantInvalid(t, input, err, want)
	}
}

func TestCanonical(t *testing.T) {
	for input, want := range map[string]string{
		"":                                     `{}`,
		`{"y": {"b":2,"a":1}, "x": "\u0041"}`:  `{"x":"A","y":{"a":1,"b":2}}`,
		`{"n":9007199254740993}`:               `{"n":9007199254740993}`,
		`{"n":[0.10000000000000000001,1e999]}`: `{"n":[0.10000000000000000001,1e999]}`,
	} {
		raw := []byte(input)
		if got, err := args.Canonical(raw); err != nil || string(got) != want || string(raw) != input {
			t.Errorf("%s: got %s, %v, and left %s; want %s", input, got, err, raw, want)
		}
	}
	_, err := args.Canonical([]byte(`{"a"`))
	wantInvalid(t, `{"a"`, err, "ends too early")
}

func TestPatternsMayLookAhead(t *testing.T) {
	defer regexp2.StopTimeoutClock()
	schema := compile(t, `{"properties":{"name":{"pattern":"^(?!\\.)[a-z.]+$"}}}`)
	if _, err := schema.Check([]byte(`{"name":"a.b"}`)); err != nil {
		t.Error(err)
	}
	_, err := schema.Check([]byte(`{"name":".b"}`))
	wantInvalid(t, ".b", err, "name: must match")
}

func TestPatternsMeanWhatECMA262Says(t *testing.T) {
	defer regexp2.StopTimeoutClock()
	for _, c := range []struct{ pattern, matches, misses string }{
		{`\s`, "\u00a0", "\u200b"}, {`\s`, "\v", "\u0085"}, {`[x\s]`, "\ufeff", "s"}, {`[^\s]`, "s", "\u2003"},
		{`\S`, "😀", "\u3000"}, {`[\S]`, "\u200b", "\u00a0"}, {`[^\S\n]`, "\u00a0", "\n"}, {`\\s`, `\s`, " "},
		{`.`, "\u0085", "\r"}, {`.`, "😀", "\u2028"}, {`[.]\.`, "..", "a."}, {`[^]`, "\n", ""}, {`a[]|b[c]`, "bc", "ab"},
		{`\d`, "7", "٧"}, {`\w`, "_", "é"}, {`a`, "a", "a\n"}, {`\u00e9`, "é", "e"}, {`\u{1F600}`, "😀", "u"},
		{`\p{L}`, "é", "7"}, {`\p{Script=Greek}`, "λ", "l"}, {`\cJ`, "\n", "J"},
	} {
		for _, engine := range []string{"", "(?!never)"} {
			source, _ := json.Marshal(map[string]string{"pattern": "^" + engine + "(?:" + c.pattern + ")$"})
			schema, err := args.Compile(source)
			if err != nil {
				t.Errorf("%s: %v", source, err)
				continue
			}
			for text, want := range map[string]bool{c.matches: true, c.misses: false} {
				quoted, _ := json.Marshal(text)
				if err := schema.Validate(quoted); (err == nil) != want || err != nil && !strings.Contains(err.Error(), c.pattern) {
					t.Errorf("%s against %+q: %v", source, text, err)
				}
			}
		}
	}
}
