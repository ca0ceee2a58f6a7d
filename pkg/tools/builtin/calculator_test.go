package builtin_test

import (
	"fmt"
	"go/token"
	"go/types"
	"math/big"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools/builtin"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func expression(text string) map[string]string { return map[string]string{"expression": text} }

func TestCalculatorAnswers(t *testing.T) {
	calculator := builtin.Calculator()
	for text, want := range map[string]string{
		"15*8": "120", "2**10": "1024", "7^4": "2401", "0.1 + 0.2": "0.3", " (1+2) * 3\n": "9",
		"10-3-2": "5", "100/10/5": "2", "2**3**2": "512", "-2**2": "-4", "2**-2": "0.25", "2*-3": "-6",
		"7 % 3": "1", "-7 % 3": "2", "7.5 % -2": "-0.5", "010 + 1.": "11", "1.5e3 + .5E-1": "1500.05",
		"0**0": "1", "0**0.3": "0", "(-1)**(10**30+1)": "-1", "9007199254740993 + 2": "9007199254740995",
		"abs(-3) + MAX(1, 5, 2) + min(4, 2)": "10", "floor(-1.5)": "-2", "ceil(1.2)": "2",
		"round(2.5)": "3", "round(-2.675, 2)": "-2.68", "round(1250, -2)": "1300",
		"sqrt(144)": "12", "2.25**0.5": "1.5", "1/3*3": "1",
		"10**9999":                 "1" + strings.Repeat("0", 9999),
		"2/3":                      "0.66666666666666666667 (rounded; exactly 2/3)",
		"10**25/3":                 "3333333333333333333333333.33 (rounded; exactly 10000000000000000000000000/3)",
		"sqrt(2)":                  "1.41421356237 (approximate)",
		"27**(1/3)":                "3 (approximate)",
		"sqrt(10**30+1) - 10**15":  "5e-16 (approximate)",
		"(1 + 1/10**20)**(10**20)": "2.71828182846 (approximate)",
	} {
		if got, err := calculator.Invoke(t.Context(), expression(text)); err != nil || got.Content != want {
			t.Errorf("%s gave %.80q, %v; want %.80q", text, got.Content, err, want)
		}
	}
}

func TestCalculatorRefuses(t *testing.T) {
	calculator := builtin.Calculator()
	for text, want := range map[string]string{
		"": "expected a number", "1 +": "at the end", "(1": `expected ")"`, "1 2": "expected an operator",
		"1,000": "without commas", "7//2": "expected a number", "1/0": "by zero", "1%0": "by zero", "0**-1": "by zero",
		"sin(1)": "the functions are", "abs(1, 2)": "at most 1", "sqrt(-1)": "negative", "(-8)**(1/3)": "negative",
		"9**9**9": "too large", "0.5**1e9": "too small", "1e99999999999999999999": "10000 digits",
		"10**9999 * 10**9999": "10000 digits", "round(1, 1e9)": "places",
		"0" + strings.Repeat("+3^20000/7^11000", 255): "too many huge numbers",
		strings.Repeat("(", 200):                      "limit of 128",
		strings.Repeat("-", 200) + "1":                "limit of 128",
		strings.Repeat("1+", 2048) + "1":              "limit of 4096",
	} {
		_, err := calculator.Invoke(t.Context(), expression(text))
		if err == nil || protocol.Classify(err).Kind != protocol.KindInvalidArgs || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v; want invalid_args with %q", text, err, want)
		}
	}
}

// FuzzCalculator checks that any input is answered or refused, and that an exact answer is
// equal to its expression.
func FuzzCalculator(f *testing.F) {
	for _, seed := range []string{"15*8", "-2**-3%.7", "round(1/3,5)+sqrt(4)", "max(1e3,2^9)", "9**9**9", "2**.3"} {
		f.Add(seed)
	}
	calculator := builtin.Calculator()
	f.Fuzz(func(t *testing.T, text string) {
		answer, err := calculator.Invoke(t.Context(), expression(text))
		if err != nil {
			if kind := protocol.Classify(err).Kind; kind != protocol.KindInvalidArgs {
				t.Fatalf("refused as %s: %v", kind, err)
			}
			return
		}
		if len(answer.Content) > 50_000 { // a rounded number and its fraction have 10,000 digits in each part
			t.Fatalf("the answer takes %d bytes", len(answer.Content))
		}
		if _, exact := new(big.Rat).SetString(answer.Content); !exact || len(text)+len(answer.Content) > 100 {
			return
		}
		difference, err := calculator.Invoke(t.Context(), expression("("+text+")-("+answer.Content+")"))
		if err != nil || difference.Content != "0" {
			t.Errorf("%q is off by %q, %v", answer.Content, difference.Content, err)
		}
	})
}

func BenchmarkCalculatorAtItsLimits(b *testing.B) {
	calculator, args := builtin.Calculator(), expression("0"+strings.Repeat("+3^20000/7^11000", 4))
	for b.Loop() {
		if _, err := calculator.Invoke(b.Context(), args); err != nil {
			b.Fatal(err)
		}
	}
}

// FuzzCalculatorAgreesWithGo compares it with the exact arithmetic of Go's constants.
func FuzzCalculatorAgreesWithGo(f *testing.F) {
	f.Add([]byte("\x01\x12\x23\x34"))
	f.Add([]byte("\x47\x83\xf2\x30\x99"))
	calculator := builtin.Calculator()
	f.Fuzz(func(t *testing.T, steps []byte) {
		text := "1.5"
		for _, step := range steps[:min(len(steps), 40)] {
			if step&0x80 != 0 {
				text = "-(" + text + ")"
			}
			text += fmt.Sprintf(" %c %d.%d", "+-*/"[step>>4&3], step&15, step>>6&1*25)
		}
		want, undefined := types.Eval(token.NewFileSet(), nil, token.NoPos, text)
		if undefined != nil { // it divides by zero
			if got, err := calculator.Invoke(t.Context(), expression(text)); err == nil {
				t.Fatalf("%s gave %s, and in Go: %v", text, got.Content, undefined)
			}
			return
		}
		got, err := calculator.Invoke(t.Context(), expression(text))
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		number := got.Content
		if _, fraction, rounded := strings.Cut(number, "exactly "); rounded {
			number = strings.TrimSuffix(fraction, ")")
		} else if strings.Contains(number, "rounded") { // its fraction is too long to show
			return
		}
		if exact, ok := new(big.Rat).SetString(number); !ok || exact.RatString() != want.Value.ExactString() {
			t.Errorf("%s gave %s, and in Go %s", text, got.Content, want.Value.ExactString())
		}
	})
}
