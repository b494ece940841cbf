package diag

import (
	"errors"
	"fmt"
)

// Status is a command's exit status.
type Status int

// The exit statuses.
const (
	StatusDone        Status = 0
	StatusFailed      Status = 1
	StatusUsage       Status = 2
	StatusRegressed   Status = 3
	StatusInterrupted Status = 130
)

type statusError struct {
	error
	status Status
}

func (e statusError) Unwrap() error { return e.error }

// WithStatus returns err, marked to end the command with the given status.
func WithStatus(status Status, err error) error { return statusError{err, status} }

// Usagef returns an error that blames the command line.
func Usagef(format string, args ...any) error {
	return WithStatus(StatusUsage, fmt.Errorf(format, args...))
}

// StatusOf returns the exit status that err calls for.
func StatusOf(err error) Status {
	var marked statusError
	switch {
	case err == nil:
		return StatusDone
	case errors.As(err, &marked):
		return marked.status
	}
	return StatusFailed
}
