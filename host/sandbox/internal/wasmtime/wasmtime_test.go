//go:build wasmtime

package wasmtime

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rondohost/rondo/host/sandbox/internal/engine"
	"github.com/rondohost/rondo/internal/wattest"
)

func TestEpochsEndAGuestThatNeverCallsTheHost(t *testing.T) {
	wasm := wattest.Compile(t, `(module (memory (export "memory") 1) (func $spin (export "spin") (loop (br 0))))`)
	program, err := compiler{epoch: time.Millisecond}.Compile(t.Context(), wasm, nil, "")
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	instance, err := program.Instantiate(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer instance.Close()
	trap, ok := errors.AsType[*engine.Trap](instance.Call("spin"))
	if !ok || trap.Reason != engine.Interrupted || !slices.Equal(trap.Frames, []string{"spin"}) {
		t.Fatalf("got %#v, want an interruption in spin", trap)
	}
}
