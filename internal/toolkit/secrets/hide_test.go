package secrets_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// given returns the keeper of a try that has asked for value.
func given(t testing.TB, scope, value string) *secrets.Keeper {
	keeper := secrets.NewKeeper(func(context.Context, string, string) (string, error) { return value, nil }, scope, false)
	if _, err := keeper.Get(t.Context(), "key"); err != nil {
		t.Fatal(err)
	}
	return keeper
}

func TestOutput(t *testing.T) {
	const odd = `k/9+ "é<😀%41\z`
	const pem = "-----BEGIN KEY-----\nZq7Xw+Vj3Kp9Yb2Hn\nRt8Mc/Lf4Gd6Ps1Ua\n-----END KEY-----"
	quoted, _ := json.Marshal(odd)
	twice, _ := json.Marshal(`{"a":` + string(quoted) + `}`)
	long := strings.Repeat("Zq7Xw3", 12)
	wrapped := base64.StdEncoding.EncodeToString([]byte(long))
	for _, c := range []struct{ secret, text, want string }{
		{odd, "a " + odd + " b", "a [hidden] b"},
		{odd, string(quoted), `"[hidden]"`},
		{odd, string(twice), `"{\"a\":\"[hidden]\"}"`},
		{odd, `got k\/9+ \"\u00E9<\ud83d\ude00%41\\z!`, "got [hidden]!"},
		{odd, "%20?k=" + url.QueryEscape(odd) + "&x=%20", "%20?k=[hidden]&x=%20"},
		{odd, "/" + url.PathEscape(odd), "/[hidden]"},
		{"a/b=c", "a/b%3dc", "[hidden]"},
		{"a/b=c", base64.StdEncoding.EncodeToString([]byte("a/b=c")), "[hidden]"},
		{long, wrapped[:76] + "\n" + wrapped[76:] + "\n", "[hidden]\n"},
		{"one\ntwo", "one\r\ntwo", "[hidden]"},
		{"123456", `{"pin": 1234567, "n": 9007199254740993}`, `{"pin": "[hidden]", "n": 9007199254740993}`},
		{"name", `["\name"]`, `["[hidden]"]`},
		{"true", `[true]`, `[true]`},
		{`{"a":"b","c":"d"}`, `{"a":"b","c":"d"}`, `{"[hidden]":"[hidden]","[hidden] 2":"[hidden]"}`},
		{`{"user": "ann", "key": "Zq7Xw-Vj3Kp9Yb2Hn"}`, `ann has Zq7Xw-Vj3Kp9Yb2Hn`, `ann has [hidden]`},
		{"postgres://ann:pw@db.example.com", "db.example.com is up", "db.example.com is up"},
		{`Zq&7<x>"y'%41`, `R&D; &lt;Zq&amp;7&lt;x&gt;&quot;y&#x27;%41&gt;`, "R&D; &lt;[hidden]&gt;"},
		{"Zq&7", `{"page":"Zq\u0026amp;7"}`, `{"page":"[hidden]"}`},
		{"Zq'7", `+ curl 'Zq'\''7' 'Zq'"'"'7' 'Zq''7'`, "+ curl '[hidden]' '[hidden]' '[hidden]'"},
		{`Zq"7`, `a,"Zq""7"`, `a,"[hidden]"`},
		{"Zqä€", `Zq&#228;&euro; Zq\xe4\u20ac $'Zq\303\244\342\202\254'`, "[hidden] [hidden] $'[hidden]'"},
		{"Zqä7", `{"X-Key":"Zq\u00c3\u00a47"}`, `{"X-Key":"[hidden]"}`},
		{pem, strings.ReplaceAll(pem, "\n", " "), "-----BEGIN KEY----- [hidden] [hidden] -----END KEY-----"},
		{`{"key":` + strconv.Quote(pem) + `}`, "key: |\n  Zq7Xw+Vj3Kp9Yb2Hn\n", "key: |\n  [hidden]\n"},
		{`{"key":"` + long + `"}`, wrapped, "[hidden]"},
		{"postgres://ann:Zq7%40Xw-Vj@db/shop", "password=Zq7@Xw-Vj host=db", "password=[hidden] host=db"},
		{"postgres://postgres:postgres@db", "postgres is up", "postgres is up"},
		{"eu", "europe", "europe"},
	} {
		if got := given(t, "", c.secret).Known().Output(c.text); got != c.want {
			t.Errorf("%q in %s gave %s, want %s", c.secret, c.text, got, c.want)
		}
	}
}

func TestBasicAuthIsHiddenWhateverTheUser(t *testing.T) {
	const secret = "Zq7Xw?>Vj3Kp9~Yb2Hn"
	for _, user := range []string{"a:", "an:", "ann:"} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			text := encoding.EncodeToString([]byte(user + secret))
			if got := given(t, "", secret).Known().Output(text); len(strings.Replace(got, "[hidden]", "", 1)) > 9 {
				t.Errorf("%s gave %s", text, got)
			}
		}
	}
}

func TestACutLeavesAtMostThreeBytes(t *testing.T) {
	const secret = "Zq7Xw-Vj3Kp9Yb2Hn5Rt8Mc"
	known, padding := given(t, "", secret).Known(), strings.Repeat(".", 2048)
	for cut := range len(secret) {
		for _, text := range []string{padding + secret[:cut], secret[cut:] + padding} {
			if left := strings.ReplaceAll(strings.Trim(known.Diagnostic(text), "."), "[hidden]", ""); len(left) > 3 {
				t.Errorf("a cut at %d left %s", cut, left)
			}
		}
	}
	if got := known.Diagnostic("value='" + secret[3:15] + "...'"); got != "value='[hidden]...'" {
		t.Errorf("a piece gave %s", got)
	}
}

func TestABinaryPartKeepsItsLength(t *testing.T) {
	own := []protocol.Part{{Name: "Zq7Xw.bin", Data: []byte("\x00Zq7Xw\xff")}}
	got := given(t, "", "Zq7Xw").Known().Result(protocol.Result{Parts: own}).Parts[0]
	if got.Name != "[hidden].bin" || string(got.Data) != "\x00*****\xff" || string(own[0].Data) != "\x00Zq7Xw\xff" {
		t.Errorf("%q became %q", own, got)
	}
}

func TestAMemoryHidesOnlyWithinAScope(t *testing.T) {
	var memory secrets.Memory
	given(t, "acme", "Zq7Xw").Share(&memory)
	for i := range 2000 { // a source that makes a new secret for each try must not crowd others out
		given(t, "bolt", "token"+strconv.Itoa(i)).Share(&memory)
	}
	for scope, want := range map[string]string{"acme": "[hidden]", "bolt": "Zq7Xw"} {
		later := given(t, scope, "another")
		if later.Share(&memory); later.Known().Output("Zq7Xw") != want {
			t.Errorf("%s does not read %s", scope, want)
		}
	}
}

func TestNoSecretCostsNothing(t *testing.T) {
	keeper := secrets.NewKeeper(secrets.InDir(t.TempDir()), "acme", false)
	keeper.Share(new(secrets.Memory))
	result := protocol.Result{Content: `a\n%20`, Value: json.RawMessage(`"a\n"`), Parts: []protocol.Part{{Data: []byte("a")}}}
	if n := testing.AllocsPerRun(10, func() { keeper.Known().Result(result) }); n > 0 {
		t.Errorf("it made %v allocations", n)
	}
}

func FuzzJSONStaysValid(f *testing.F) {
	f.Add(`u00e`, `{"a":"\u00e9\ud83d\ude00"}`)
	f.Add(`","b`, `["a","b",-1.5e3]`)
	f.Add(`1234`, `1234`)
	f.Fuzz(func(t *testing.T, secret, value string) {
		if secret == "" || len(secret) > secrets.MaxBytes || strings.Contains(secret, "\x00") {
			t.Skip()
		}
		known := given(t, "", secret).Known()
		known.Diagnostic(value)
		if got := known.JSON(json.RawMessage(value)); json.Valid([]byte(value)) && !json.Valid(got) {
			t.Errorf("%s became %s", value, got)
		}
	})
}

func FuzzNoSecretIsLeft(f *testing.F) {
	f.Add(`a"b\c`, `{"key":"`, `"}`)
	f.Add("é <&>\n", `\`, "sk-")
	f.Fuzz(func(t *testing.T, middle, before, after string) {
		secret := "sk-" + middle + "-key" // which is in no mark, and is no JSON literal
		if len(secret) > secrets.MaxBytes || strings.Contains(secret, "\x00") || !utf8.ValidString(secret) {
			t.Skip()
		}
		known, text := given(t, "", secret).Known(), before+secret+after
		quoted, _ := json.Marshal(text)
		var fromJSON string
		if err := json.Unmarshal(known.JSON(quoted), &fromJSON); err != nil {
			t.Fatal(err)
		}
		for _, shown := range []string{known.Output(text), known.Diagnostic(text), fromJSON} {
			if strings.Contains(shown, secret) {
				t.Errorf("%q became %q", text, shown)
			}
		}
	})
}
