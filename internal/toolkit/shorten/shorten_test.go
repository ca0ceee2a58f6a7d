package shorten_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
)

func TestACutKeepsCharactersWhole(t *testing.T) {
	for _, c := range []struct {
		text         string
		limit        int
		bytes, chars string
	}{
		{"", 0, "", ""},
		{"abc", 0, "~", "~"},
		{"abc", 3, "abc", "abc"},
		{"aéb", 2, "a~", "aé~"},
		{"a😀b", 4, "a~", "a😀b"},
		{"a😀b", 5, "a😀~", "a😀b"},
		{"\x80\x80\x80\x80\x80\x80", 5, "\x80\x80~", "\x80\x80\x80\x80\x80~"},
	} {
		if got := shorten.Bytes(c.text, c.limit, "~"); got != c.bytes {
			t.Errorf("Bytes(%q, %d) = %q, want %q", c.text, c.limit, got, c.bytes)
		}
		if got := shorten.Chars(c.text, c.limit, "~"); got != c.chars {
			t.Errorf("Chars(%q, %d) = %q, want %q", c.text, c.limit, got, c.chars)
		}
	}
}
