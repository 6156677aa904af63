// Structs is the benchmark's guest with none of the Go SDK's shortcuts: its
// payloads go through package json, and its timer sends every wait through Go's scheduler.
package main

import (
	"context"
	"time"

	"github.com/rondohost/rondo/guests/go/rondo"
)

type tally struct {
	Owner string `json:"owner"`
	Count int    `json:"count"`
}

var increment = rondo.Activity("increment", func(_ context.Context, t tally) (tally, error) {
	t.Count++
	return t, nil
})

var _ = rondo.Orchestrator("chain", func(ctx context.Context, steps int) (_ int, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	t := tally{Owner: "benchmark"}
	for i := 0; i < steps && err == nil; i++ {
		t, err = increment.Call(ctx, t).Await()
	}
	return t.Count, err
})

var _ = rondo.Orchestrator("fanout", func(ctx context.Context, width int) (sum int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	tasks := make([]*rondo.Task[tally], width)
	for i := range tasks {
		tasks[i] = increment.Call(ctx, tally{"benchmark", i})
	}
	tallies, err := rondo.All(tasks...)
	for _, t := range tallies {
		sum += t.Count
	}
	return sum, err
})

func main() {}
