//go:build !(linux && amd64)

package tracetest

import (
	"errors"
	"fmt"
)

// Run traces a program, on x86-64 Linux only.
func Run(string, ...string) (*Trace, error) {
	return nil, fmt.Errorf("tracing needs x86-64 Linux: %w", errors.ErrUnsupported)
}
