package model

import "time"

// Error is a provider's failure, with a message that names the cause and what to try.
type Error struct {
	// Model is the Name of the model that failed.
	Model   string
	Message string
	// Status is the HTTP status, if there was one.
	Status int
	// Temporary says that asking again may work. RetryAfter is the least wait before that.
	Temporary  bool
	RetryAfter time.Duration
	Cause      error
}

func (e *Error) Error() string { return "model " + e.Model + ": " + e.Message }

func (e *Error) Unwrap() error { return e.Cause }
