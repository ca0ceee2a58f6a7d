package mcptool

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/rs/zerolog"
)

const (
	edgeBytes = 128
	lastLines = 20
	// heldBytes is how much of an unfinished line of stderr is kept.
	heldBytes = 64 << 10
)

// readLine reads one line. Of one that is longer than limit, it returns only the two edges.
func readLine(r *bufio.Reader, limit int) (line []byte, whole bool, err error) {
	whole = true
	for {
		piece, err := r.ReadSlice('\n')
		line = append(line, piece...)
		whole = whole && len(line) <= limit
		if !whole {
			line = append(line[:edgeBytes], line[len(line)-edgeBytes:]...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimPrefix(line, []byte("\uFEFF")), whole, err
		}
	}
}

var edgeID = regexp.MustCompile(`^\{\s*(?:"jsonrpc":\s*"2.0",\s*)?"id":\s*(\d+),\s*(?:"jsonrpc":\s*"2.0",\s*)?"(?:result|error)"` +
	`|"id":\s*(\d+)(?:,\s*"jsonrpc":\s*"2.0")?\s*\}\s*$`)

// idAtEdge finds a response's id, which stands before or after its result. Without one, the id is not valid.
func idAtEdge(edges []byte) (id jsonrpc.ID) {
	if match := edgeID.FindSubmatch(edges); match != nil {
		number, _ := strconv.ParseFloat(string(match[1])+string(match[2]), 64) // digits always parse
		id, _ = jsonrpc.MakeID(number)
	}
	return id
}

// lineLog logs what a server prints, a line at a time.
type lineLog struct {
	log  zerolog.Logger
	hide func(string) string
	held []byte
	// last holds the last lines of stderr.
	last []string
}

func (l *lineLog) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if len(l.held) < heldBytes {
			l.held = append(l.held, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *lineLog) flush() {
	if line := l.print("stderr", l.held); line != "" {
		l.last = append(l.last[max(len(l.last)+1-lastLines, 0):], line)
	}
	l.held = l.held[:0]
}

// print returns the line as it was logged.
func (l *lineLog) print(stream string, line []byte) string {
	text := fmt.Sprintf("%.2000s", l.hide(string(bytes.TrimRightFunc(line, unicode.IsSpace))))
	if text != "" {
		l.log.Info().Str(stream, text).Msg("the MCP server printed")
	}
	return text
}

// explain adds the end of stderr to err, for those whose log leaves out what servers print.
func (l *lineLog) explain(err error) error {
	if len(l.last) == 0 {
		return err
	}
	return fmt.Errorf("%w: %s", err, strings.Join(l.last, "\n"))
}
