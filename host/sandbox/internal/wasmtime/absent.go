//go:build !wasmtime

package wasmtime

import (
	"errors"

	"github.com/rondohost/rondo/host/sandbox/internal/engine"
)

// New returns an error that says how to get the engine.
func New() (engine.Engine, error) {
	return nil, errors.New(`this build of rondo has no wasmtime; build it with "go build -tags wasmtime ./cmd/rondo", which needs a C compiler, or use --engine wazero`)
}
