// Package calllog writes a call's line in a worker's log.
package calllog

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Write logs a success at info level, and a failure at warn. It leaves out arguments, results and
// error messages, any of which may hold secrets.
func Write(logger *zerolog.Logger, call *protocol.Call, res *protocol.Result, err error, ran time.Duration) {
	level, outcome := zerolog.InfoLevel, string(protocol.StatusOK)
	if err != nil {
		level, outcome = zerolog.WarnLevel, string(protocol.Classify(err).Kind)
	} else if res.Error != nil {
		level, outcome = zerolog.WarnLevel, string(res.Error.Kind)
	}
	line := logger.WithLevel(level)
	line.Str("tool", call.Name).Str("key", string(call.Key)).Str("outcome", outcome).Int("attempts", res.Attempts)
	if res.Cache != "" {
		line.Str("cache", string(res.Cache))
	}
	line.Float64("ran_ms", float64(ran.Microseconds())/1000).Msg("call")
}
