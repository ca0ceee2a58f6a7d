// Package protocol defines what travels through a pool: calls, results, the events of a
// call's life, tool specs, conversation messages and classified errors.
//
// Arguments and structured results stay raw JSON, so that large numbers keep their digits.
package protocol

// Limits that every part of a pool shares.
const (
	// DefaultMaxBodyBytes bounds a call's arguments and a stored result, unless the pool's settings differ.
	DefaultMaxBodyBytes = 16 << 20
	// MaxNesting bounds the depth of the JSON in a call's arguments.
	MaxNesting = 128
)
