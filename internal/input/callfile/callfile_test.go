package callfile_test

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/input/callfile"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// faults follow one good line.
var faults = map[string]string{
	`{"name": "x"` + "\n" + plain:      "line 2: not valid JSON: on line 3, invalid character '{'",
	"\n{'name': 'x'}":                  "line 3: not valid JSON: invalid character",
	"[\n" + plain + "\n" + plain + "]": "line 4: not valid JSON",
	"]":                                "line 2: not valid JSON",
	`{"name": "x", "args": {` + "\n\n": "line 2: the text ends in the middle",
	"[" + plain:                        "line 2: the text ends in the middle",
	"{\n" + `"name": "caf` + "\xe9\"}": "line 3: the text is not UTF-8",
	`"calculator"`:                     "line 2: expected a JSON object",
	`{"calls": [` + plain + ",\n" + `{"tool": "x"}]}`:     `line 3: this has no "name"`,
	`{"name": "x", "params": {"n": 1}}`:                   `line 2: this call has "params" but no "args"`,
	`{"name": "x", "args": {}, "input": {}}`:              `line 2: this call has both "args" and "input"`,
	`{"name": ["x"]}`:                                     `line 2: "name" must be a string`,
	`{"name": "x", "meta": "u1"}`:                         `line 2: "meta" must be an object`,
	`{"name": "x", "meta": {"user": {}}}`:                 `line 2: each value in "meta" must be a string`,
	`{"name": "x", "status": "ok", "content": 1}`:         "line 2: the recorded result is not as `calls --json` writes it: \"content\"",
	`{"role": "tool", "name": "x", "content": "1"}`:       `line 2: the role of this message is "tool"`,
	`{"type": "server_tool_use", "name": "x"}`:            `line 2: type "server_tool_use" is not that of a tool call`,
	`{"choices": [{}, {}]}`:                               "line 2: this response has 2 choices",
	`{"function": {"name": "x", "description": "Does."}}`: `line 2: this call has "description" but no "args"`,

	strings.Repeat(`{"calls":`, 20) + "[]" + strings.Repeat("}", 20): "line 2: the calls are wrapped too deeply",
	`{"name": "x", "args": ` + strings.Repeat("[", 10001):            "line 2: not valid JSON: exceeded max depth",
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for text, want := range faults {
		entries, err := read(strings.NewReader(plain + "\n" + text))
		if err == nil || !strings.HasPrefix(err.Error(), want) || len(entries) == 0 {
			t.Errorf("%.60q: got %d calls and %v, want %s", text, len(entries), err, want)
		}
	}
}

func TestAdviceOnNearlyJSON(t *testing.T) {
	for text, want := range map[string]string{
		"```json\n" + plain: "Markdown fence", "// calls": "no comments", "{'name': 'x'}": "double quotes",
		`{"name": "x",}`: "stray comma", "[" + plain + ",]": "stray comma", plain + ",\n" + plain: "stray comma",
	} {
		if _, err := read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAFailedReadIsNotTheEnd(t *testing.T) {
	for _, cause := range []error{io.ErrUnexpectedEOF, io.ErrClosedPipe} {
		entries, err := read(io.MultiReader(strings.NewReader(plain+"\n"), iotest.ErrReader(cause)))
		if len(entries) != 1 || !errors.Is(err, cause) {
			t.Errorf("got %d calls and %v, want 1 and %v", len(entries), err, cause)
		}
	}
}

// endless repeats its text for ever.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestSizeLimit(t *testing.T) {
	const start = `{"name": "x", "args": "`
	fits := start + strings.Repeat("a", limit-len(start)-2)
	if entries := mustRead(t, "\n"+fits+`"}`+fits+`"}`); len(entries) != 2 {
		t.Errorf("got %d calls at the limit, want 2", len(entries))
	}
	rest := &endless{text: strings.Repeat("a", 4096)}
	for _, r := range []io.Reader{strings.NewReader("\n" + fits + `a"}`), io.MultiReader(strings.NewReader("[\n"+start), rest)} {
		if _, err := read(r); err == nil || !strings.HasPrefix(err.Error(), "line 2: this value is larger than the limit of 1048576 bytes") {
			t.Errorf("got %v", err)
		}
	}
	if rest.read > 3*limit {
		t.Errorf("read %d bytes before refusing", rest.read)
	}
}

func TestMemoryStaysFlat(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	call := `{"name": "x", "args": {"text": "` + strings.Repeat("a", 1000) + `"}}`
	for start, separator := range map[string]string{"": "\n", "[": ",\n"} {
		before, count := heap(), 0
		for entry, err := range callfile.Read(io.MultiReader(strings.NewReader(start), &endless{text: call + separator}), limit) {
			if count++; err != nil || entry.Line != count {
				t.Fatalf("call %d: line %d, %v", count, entry.Line, err)
			}
			if count == 5000 {
				if grown := heap() - before; grown > 1<<20 {
					t.Errorf("holds %d bytes after 5 MB of calls", grown)
				}
				break
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range shapes {
		f.Add(text)
	}
	for text := range faults {
		f.Add(text[:min(len(text), 400)])
	}
	placed := regexp.MustCompile(`^line [1-9][0-9]*: [^\x00-\x1f%]+`)
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := read(strings.NewReader(text))
		if err != nil && !placed.MatchString(err.Error()) {
			t.Errorf("an error without its place: %q", err)
		}
		for _, e := range entries {
			if !json.Valid(e.Args) || e.Line < 1 || e.Line > 1+strings.Count(text, "\n") {
				t.Errorf("line %d has arguments %q", e.Line, e.Args)
			}
		}
		dripped, _ := read(iotest.OneByteReader(strings.NewReader(text)))
		if brief(dripped) != brief(entries) {
			t.Errorf("whole: %s\nbyte by byte: %s", brief(entries), brief(dripped))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	exported := `{"key": "r.0.0", "tool_call_id": "a", "name": "x", "status": "ok", "content": "120", "attempts": 1, "cached": false, "worker": "w", "queued_ms": 0.4, "ran_ms": 0.1, "args": {"n": 1}}`
	for name, line := range map[string]string{"plain": plain, "chat": chat, "exported": exported} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for _, err := range callfile.Read(&endless{text: strings.Repeat(line+"\n", 100)}, limit) {
				if err != nil {
					b.Fatal(err)
				}
				if !b.Loop() {
					break
				}
			}
		})
	}
}

func FuzzWrittenCallsReadBack(f *testing.F) {
	f.Add("a", "stock", "é\r\n}]", true)
	f.Add("", "calls", "\ufeff\"\\", false)
	f.Fuzz(func(t *testing.T, id, name, text string, pretty bool) {
		if name == "" || !utf8.ValidString(id) || !utf8.ValidString(name) || !utf8.ValidString(text) {
			t.Skip()
		}
		call := map[string]any{"id": id, "name": name, "args": map[string]string{"text": text}}
		written, _ := json.Marshal(call)
		if pretty {
			written, _ = json.MarshalIndent(call, "", "\t")
		}
		if len(written) > limit/4 {
			t.Skip()
		}
		line := string(written) + "\n"
		for _, file := range []string{line + line, "[" + line + "," + line + "]", "\ufeff" + strings.ReplaceAll(line+"\n"+line, "\n", "\r\n")} {
			entries := mustRead(t, file)
			if len(entries) != 2 {
				t.Fatalf("%q gave %s", file, brief(entries))
			}
			for _, e := range entries {
				var args struct{ Text string }
				if err := json.Unmarshal(e.Args, &args); err != nil || e.ID != id || e.Name != name || args.Text != text {
					t.Fatalf("%q gave %s", file, brief(entries))
				}
			}
		}
	})
}
