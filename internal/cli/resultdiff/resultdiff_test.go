package resultdiff_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolpool-dev/toolpool/internal/cli/resultdiff"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func ok(content string) protocol.Result {
	return protocol.Result{Name: "t", Status: protocol.StatusOK, Content: content}
}

func TestOutput(t *testing.T) {
	for _, c := range []struct{ before, after, ignore, want string }{
		{`{"a":1,"b":"é"}`, "{ \"b\": \"\\u00e9\",\n \"a\": 1 }\n", "", ""},
		{`[100,0,0.5,-1]`, `[1.0e2,-0.0,5E-1,-1.0]`, "", ""},
		{`9007199254740993`, `9007199254740992`, "", "$: 9007199254740993 -> 9007199254740992"},
		{`[1e999999999,1,1]`, `[1e999999998,-1,"1"]`, "", "$[0]: 1e999999999 -> 1e999999998\n$[1]: 1 -> -1\n$[2]: 1 -> \"1\""},
		{`{"a":null,"l":[1]}`, `{"l":[1,{}],"x.y":true}`, "", "$.a: null -> (absent)\n$.l[1]: (absent) -> {}\n$[\"x.y\"]: (absent) -> true"},
		{`{"a":{},"b":1}`, `{"a":[],"b":{}}`, "", "$.a: {} -> []\n$.b: 1 -> {}"},
		{`{"at":1,"l":[{"at":1}]}`, `{"at":2,"l":[{"at":2}]}`, "at", "$.l[0].at: 1 -> 2"},
		{`{"at":1,"l":[{"at":1}]}`, `{"at":2,"l":[{"at":2}]}`, "$.l[*].at", "$.at: 1 -> 2"},
		{`{"at":1,"l":[{"at":1}]}`, `{"at":2,"l":[{"at":2}]}`, "l.0.at .at", ""},
		{`{"at":1,"l":[{"at":1,"n":1}]}`, `{"l":[{"at":2,"n":2}]}`, "**.at", "$.l[0].n: 1 -> 2"},
		{`[{"x.y":1,"*":1,"n":1}]`, `[{"x.y":2,"*":2,"n":2}]`, `[]["x.y"] [0]["*"]`, "$[0].n: 1 -> 2"},
		{"a\nb\nc\n", "a\nB\nc\n", "", "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c"},
		{"a", "b", "", "@@ -1 +1 @@\n-a\n+b"},
		{"a\n", "a", "", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file"},
		{"a\n", "a\r\n", "", "2 bytes -> 3 bytes, which first differ at byte 1:\n- \"a\\n\"\n+ \"a\\r\\n\""},
	} {
		var ignore []resultdiff.Path
		for text := range strings.FieldsSeq(c.ignore) {
			var path resultdiff.Path
			if err := path.UnmarshalText([]byte(text)); err != nil {
				t.Fatal(err)
			}
			ignore = append(ignore, path)
		}
		if got := strings.Join(resultdiff.Compare(ok(c.before), ok(c.after), ignore), "\n"); got != c.want {
			t.Errorf("%s against %s, ignoring %q:\n%s\nwant:\n%s", c.before, c.after, c.ignore, got, c.want)
		}
	}
}

func TestWhatCountsAsAChange(t *testing.T) {
	failure := func(kind protocol.Kind, message string) protocol.Result {
		return protocol.Failure(protocol.Call{Name: "t"}, protocol.Errorf(kind, "%s", message), 1)
	}
	with := func(change func(*protocol.Result)) protocol.Result { r := ok("1"); change(&r); return r }
	image := func(data string) protocol.Result {
		return with(func(r *protocol.Result) { r.Parts = []protocol.Part{{MediaType: "image/png", Data: []byte(data)}} })
	}
	for i, c := range []struct {
		before, after protocol.Result
		want          string
	}{
		{failure("timeout", "at 10:00"), failure("timeout", "at 11:00"), ""},
		{failure("timeout", ""), failure("failed", ""), "status: error (timeout) -> error (failed)"},
		{ok("1"), failure("failed", ""), "status: ok -> error (failed)"},
		{ok("1"), with(func(r *protocol.Result) { r.Value, r.Cached, r.Attempts = json.RawMessage("1"), true, 2 }), ""},
		{ok("1"), with(func(r *protocol.Result) { r.Value = json.RawMessage("2") }), "value:"},
		{ok("1"), with(func(r *protocol.Result) { r.Artifact = json.RawMessage("2") }), "artifact:"},
		{image("a"), image("b"), "parts:"},
		{ok(`{"a":1,"a":3}`), ok(`{"a":2,"a":3}`), "@@ -1 +1 @@"},
	} {
		if got := append(resultdiff.Compare(c.before, c.after, nil), "")[0]; got != c.want {
			t.Errorf("case %d starts with %q, want %q", i, got, c.want)
		}
	}
}

func TestALargeDiffIsShortAndShowsTheChange(t *testing.T) {
	long := strings.Repeat("é", 1<<19)
	for _, shape := range []string{long + "%s", `{"s":"` + long + `%s"}`, strings.Repeat("%[1]s\n", 5000), "[" + strings.Repeat(`"%[1]s",`, 5000) + "0]"} {
		diff := strings.Join(resultdiff.Compare(ok(fmt.Sprintf(shape, "old")), ok(fmt.Sprintf(shape, "new")), nil), "\n")
		if len(diff) > 2000 || !strings.Contains(diff, "old") {
			t.Errorf("a diff of %d bytes: %.300s", len(diff), diff)
		}
	}
}

func TestABadPathIsRefused(t *testing.T) {
	for _, text := range []string{"", "$", "a..b", "a[", "a[x]", "a.", "/a/b"} {
		if err := new(resultdiff.Path).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q is taken for a path", text)
		}
	}
}

func TestLatencyLeavesOutCacheHits(t *testing.T) {
	tally := resultdiff.Tally{}
	for ms := 1.0; ms <= 100; ms++ {
		tally.Add(protocol.Result{Name: "t", Cached: true}, protocol.Result{Attempts: 1, RanMS: ms}, ms == 1)
	}
	s := tally["t"]
	got := []any{len(tally), s.Compared, s.Changed, len(s.Before), len(s.After), s.After.Quantile(0.5), s.After.Quantile(0.95)}
	if diff := cmp.Diff([]any{1, 100, 1, 0, 100, 50.0, 95.0}, got); diff != "" {
		t.Error(diff)
	}
}
