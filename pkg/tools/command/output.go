package command

import (
	"io"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// quotedBytes is how much of a failed program's output its error quotes.
const quotedBytes = 2048

// capped keeps what is written to it, up to a limit.
type capped struct {
	all        *room.Buffer
	end        tail
	limit      int
	overflow   func()
	overflowed bool
}

func (c *capped) Write(p []byte) (int, error) {
	if len(p) > c.limit-c.all.Len() {
		c.overflowed = true
		c.overflow()
		return 0, io.ErrShortWrite
	}
	_, _ = c.end.Write(p)
	return c.all.Write(p)
}

// tail keeps the end of what is written to it: enough for quote to see that it was cut.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p[max(len(p)-(quotedBytes+1), 0):]...)
	if extra := len(t.text) - (quotedBytes + 1); extra > 0 {
		t.text = append(t.text[:0], t.text[extra:]...)
	}
	return len(p), nil
}

// quote hides secrets before it marks the cut, as what is left of one is found only at the start of a line.
func (t *tail) quote(known secrets.Known) string {
	text, mark := t.text, ""
	if len(text) > quotedBytes {
		text, mark = text[len(text)-quotedBytes:], "..."
	}
	return mark + strings.TrimSpace(strings.ToValidUTF8(known.Diagnostic(string(text)), "\uFFFD"))
}

// result is stdout without its last line break.
func result(stdout *room.Buffer) (protocol.Result, error) {
	text, err := stdout.Text()
	text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	return protocol.Result{Content: strings.ToValidUTF8(text, "\uFFFD")}, err
}
