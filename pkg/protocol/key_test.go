package protocol_test

import (
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestNames(t *testing.T) {
	for _, name := range []string{"a", "Get_order-2", strings.Repeat("a", 64), protocol.NewID()} {
		if err := protocol.CheckName("tool", name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", "a.b", "a b", "*", ">", "é", "a\n", strings.Repeat("a", 65), strings.Repeat("a", 5000)} {
		if err := protocol.CheckName("tool", name); err == nil || len(err.Error()) > 200 || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.70q gave %v, want an error of one short line", name, err)
		}
	}
}

// A key is part of a subject, so each call has one spelling.
func TestParseKeyRefusesOtherSpellings(t *testing.T) {
	for _, text := range []string{"", "r", "r.0", "r.0.0.0", "r.00.0", "r.-1.0", "r.0.0-1", "r.0.0-02", "r.0.*", "r.0.0\n", ".0.0", "r.0.9999999999"} {
		if _, err := protocol.ParseKey(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzKey(f *testing.F) {
	f.Add("a-b", uint16(0), uint16(0), uint8(1))
	f.Add("r", uint16(12), uint16(4095), uint8(10))
	f.Add("r.1", uint16(1), uint16(1), uint8(2))
	f.Fuzz(func(t *testing.T, run string, turn, index uint16, repeat uint8) {
		key, err := protocol.ParseKey(string(protocol.NewKey(run, int(turn), int(index)).Repeat(int(repeat))))
		if valid := protocol.CheckName("run", run) == nil; valid != (err == nil) {
			t.Fatalf("run %q: valid is %v, but its key gave %v", run, valid, err)
		}
		if gotTurn, gotIndex := key.Position(); err == nil && (key.Run() != run || gotTurn != int(turn) || gotIndex != int(index)) {
			t.Errorf("%s reads as %s, %d, %d", key, key.Run(), gotTurn, gotIndex)
		}
	})
}
