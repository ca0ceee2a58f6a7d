package terminal

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// flushAfter is the longest that output waits in the buffer.
const flushAfter = 10 * time.Millisecond

// Screen is a command's stdout and stderr, kept in order. It is safe for concurrent use.
type Screen struct {
	stdout, stderr *os.File
	// OutIsTerminal and ErrIsTerminal say whether a person reads stdout and stderr.
	OutIsTerminal, ErrIsTerminal bool
	outIsFile                    bool // else it may reach the terminal, if only through a pipe

	mu             sync.Mutex
	out            *bufio.Writer
	flushScheduled bool
	midLine        bool // stdout does not end in a newline
	drawn          int  // live lines on the screen
}

// New returns a screen. Flush it before the process exits.
func New(stdout, stderr *os.File) *Screen {
	info, err := stdout.Stat()
	return &Screen{
		stdout: stdout, stderr: stderr, out: bufio.NewWriterSize(stdout, 64<<10),
		OutIsTerminal: term.IsTerminal(int(stdout.Fd())),
		ErrIsTerminal: term.IsTerminal(int(stderr.Fd())),
		outIsFile:     err == nil && info.Mode().IsRegular(),
	}
}

// Print writes to stdout: as it is to a file or a pipe, and as Safe text to a terminal.
// Once a write has failed, so does every later Print and Flush.
func (s *Screen) Print(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.print(text)
}

// Println is Print, and ends the line unless it has ended.
func (s *Screen) Println(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.print(text); err != nil || !s.midLine {
		return err
	}
	return s.print("\n")
}

// JSON prints v as one line of JSON.
func (s *Screen) JSON(v any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	return s.Print(line.String())
}

func (s *Screen) print(text string) error {
	if text == "" {
		return nil
	}
	if s.OutIsTerminal {
		text = Safe(text)
	}
	if !s.outIsFile {
		s.erase()
	}
	if !s.flushScheduled {
		s.flushScheduled = true
		time.AfterFunc(flushAfter, func() { _ = s.Flush() }) // the next write reports a failure
	}
	s.midLine = !strings.HasSuffix(text, "\n")
	_, err := s.out.WriteString(text)
	return err
}

// Flush writes out what Print has buffered.
func (s *Screen) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushScheduled = false
	return s.out.Flush()
}

// Notef writes a line of Safe text to stderr.
func (s *Screen) Notef(format string, a ...any) {
	_, _ = io.WriteString(s.Stderr(), Safe(fmt.Sprintf(format, a...))+"\n")
}

// Stderr returns a writer for whole lines that are safe already, such as a log's.
func (s *Screen) Stderr() io.Writer { return stderr{s} }

type stderr struct{ *Screen }

func (s stderr) Write(lines []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	if s.midLine && s.OutIsTerminal {
		_ = s.print("\n")
	}
	_ = s.out.Flush()
	return s.stderr.Write(lines)
}

// size returns a terminal's columns and rows, or the usual ones if it does not say.
func size(terminal *os.File) (width, height int) {
	width, height, err := term.GetSize(int(terminal.Fd()))
	if err != nil || width < 2 || height < 2 {
		return 80, 24
	}
	return width, height
}
