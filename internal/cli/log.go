package cli

import (
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
)

// newLog returns a log on stderr: readable on a terminal, and JSON anywhere else.
func newLog(screen *terminal.Screen, levelName string, usual zerolog.Level) (zerolog.Logger, error) {
	level, ok := map[string]zerolog.Level{
		"": usual, "debug": zerolog.DebugLevel, "info": zerolog.InfoLevel,
		"warn": zerolog.WarnLevel, "warning": zerolog.WarnLevel, "error": zerolog.ErrorLevel,
	}[strings.ToLower(levelName)]
	if !ok {
		return zerolog.Nop(), Usagef("--log-level: %.40q is not one of debug, info, warn and error", levelName)
	}
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	out := screen.Stderr()
	if screen.ErrIsTerminal {
		out = zerolog.ConsoleWriter{
			Out: out, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != "" || !screen.CanRedraw(),
			FormatPrepare: safeFields,
		}
	}
	return zerolog.New(out).Level(level).With().Timestamp().Logger(), nil
}

func safeFields(fields map[string]any) error {
	for name, value := range fields {
		if text, ok := value.(string); ok {
			fields[name] = terminal.Safe(text)
		}
	}
	return nil
}
