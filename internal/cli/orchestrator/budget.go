package orchestrator

import "context"

// warnOfBudget says when the broker will be full before the pool is.
func (s *session) warnOfBudget(ctx context.Context) {
	if err := s.dispatcher().Store().Config.CheckBudget(ctx); err != nil {
		s.Log.Warn().Msg(err.Error())
	}
}
