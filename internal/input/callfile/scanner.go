package callfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
)

const (
	// chunkBytes bounds a read, and with it the text that is searched to number a line.
	chunkBytes = 4 << 10
	// blankBytes is room for the white space before a value, which the decoder holds with it.
	blankBytes = 1 << 20
)

var errTooLarge = errors.New("too large")

// scanner cuts text into JSON values, taking an outermost array for its elements.
type scanner struct {
	decoder  *jsontext.Decoder
	text     *meter
	maxBytes int
}

func newScanner(r io.Reader, maxBytes int) *scanner {
	text := &meter{r: textfile.NewReader(r), maxBytes: int64(maxBytes)}
	// A repeated name or half a surrogate pair in one call's arguments is no fault of the file.
	decoder := jsontext.NewDecoder(text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &scanner{decoder: decoder, text: text, maxBytes: maxBytes}
}

// next returns a valid JSON value and the line where it starts, or io.EOF after the last.
func (s *scanner) next() (text string, line int, err error) {
	for {
		s.text.mark = s.decoder.InputOffset()
		kind, inArray := s.decoder.PeekKind(), s.decoder.StackDepth() > 0
		if bracket := kind == '[' && !inArray || kind == ']' && inArray; !bracket {
			break
		}
		if _, err := s.decoder.ReadToken(); err != nil {
			return "", 0, s.explain(err)
		}
	}
	value, err := s.decoder.ReadValue()
	if err != nil {
		return "", 0, s.explain(err)
	}
	line = s.lineOf(s.decoder.UnreadBuffer()) - newlines(value)
	if len(value) > s.maxBytes {
		return "", 0, s.tooLarge(line)
	}
	return string(value), line, nil
}

// explain puts a decoder's error at the start of the value that it spoils: in JSON Lines, a
// missing brace is only noticed on the next line.
func (s *scanner) explain(err error) error {
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failed read
		return err
	}
	unread := s.decoder.UnreadBuffer()
	line := s.lineOf(bytes.TrimLeft(unread, ", \t\r\n"))
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errTooLarge):
		return s.tooLarge(line)
	case !isSyntax, errors.Is(err, s.text.err):
		return fmt.Errorf("line %d: %w", s.lineOf(nil), s.text.err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the text ends in the middle of a JSON value: look for a missing }, ] or \", or a file cut short", line)
	}
	offset := min(max(syntax.ByteOffset-s.decoder.InputOffset(), 0), int64(len(unread)))
	where := ""
	if noticed := s.lineOf(unread[offset:]); noticed > line {
		where = fmt.Sprintf("on line %d, ", noticed)
	}
	return fmt.Errorf("line %d: not valid JSON: %s%w%s", line, where, syntax.Err, advice(unread[offset:]))
}

// advice says what to try when the text stops being JSON at rest, as a suffix for the error.
func advice(rest []byte) string {
	if len(rest) == 0 {
		return ""
	}
	switch rest[0] {
	case '`':
		return "; remove the Markdown fence"
	case '/', '#':
		return "; JSON has no comments"
	case '\'':
		return "; JSON needs double quotes, so write it with json.dumps or the like"
	case ',', '}', ']':
		return "; look for a stray comma or bracket"
	}
	return ""
}

func (s *scanner) tooLarge(line int) error {
	return fmt.Errorf("line %d: this value is larger than the limit of %d bytes: "+
		"give many calls as JSON Lines or a bare array, and large data by path or URL", line, s.maxBytes)
}

// lineOf returns the line where tail, the end of what has been read, starts.
func (s *scanner) lineOf(tail []byte) int { return 1 + s.text.newlines - newlines(tail) }

func newlines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// meter counts what is read, and refuses to go on once the value that starts at mark is too large.
type meter struct {
	r              io.Reader
	maxBytes, mark int64
	read           int64
	newlines       int
	err            error // kept, as the decoder drops an error that comes with bytes
}

func (m *meter) Read(p []byte) (n int, err error) {
	if m.err == nil && m.read-m.mark-blankBytes > m.maxBytes {
		m.err = errTooLarge
	}
	if m.err != nil {
		return 0, m.err
	}
	n, m.err = m.r.Read(p[:min(len(p), chunkBytes)])
	m.read += int64(n)
	m.newlines += newlines(p[:n])
	return n, m.err
}
