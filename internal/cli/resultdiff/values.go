package resultdiff

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// absent stands for a member or an element that one side lacks.
type absent struct{}

// parse refuses an object that repeats a name, where one value would hide a change in the other.
func parse(text string) (value any, ok bool) {
	if !jsontext.Value(text).IsValid() {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return value, err == nil
}

// walk compares two JSON values.
type walk struct {
	ignore []Path
	at     []step
	found  int
	lines  []string
}

func (w *walk) compare(before, after any) {
	switch was := before.(type) {
	case map[string]any:
		if is, ok := after.(map[string]any); ok {
			names := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
			slices.Sort(names)
			for _, name := range slices.Compact(names) {
				w.descend(step{name: name}, member(was, name), member(is, name))
			}
			return
		}
	case []any:
		if is, ok := after.([]any); ok {
			for i := range max(len(was), len(is)) {
				w.descend(step{name: strconv.Itoa(i), index: true}, element(was, i), element(is, i))
			}
			return
		}
	case json.Number:
		if is, ok := after.(json.Number); ok && canonical(was) == canonical(is) {
			return
		}
	default:
		if before == after {
			return
		}
	}
	w.found++
	if w.found <= maxLines {
		was, is := fromDifference(show(before), show(after))
		w.lines = append(w.lines, cut(format(w.at))+": "+was+" -> "+is)
	}
}

func (w *walk) descend(into step, before, after any) {
	w.at = append(w.at, into)
	if !slices.ContainsFunc(w.ignore, func(p Path) bool { return p.matches(w.at) }) {
		w.compare(before, after)
	}
	w.at = w.at[:len(w.at)-1]
}

func member(object map[string]any, name string) any {
	if value, ok := object[name]; ok {
		return value
	}
	return absent{}
}

func element(array []any, i int) any {
	if i < len(array) {
		return array[i]
	}
	return absent{}
}

func show(value any) string {
	if value == (absent{}) {
		return "(absent)"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSuffix(text.String(), "\n")
}

// canonical returns one spelling for each number: 100, 100.0 and 1e2 are all 1e2. No digit is lost, and
// no power is worked out.
func canonical(n json.Number) string {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e")
	power, err := strconv.ParseInt(exponent, 10, 48)
	if exponent != "" && err != nil {
		return string(n)
	}
	unsigned, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	power += int64(len(whole) - len(digits))
	digits = strings.TrimLeft(digits, "0")
	if digits == "" {
		return "0"
	}
	if negative {
		digits = "-" + digits
	}
	return digits + "e" + strconv.FormatInt(power, 10)
}
