package main

import (
	"context"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondohost/rondo/bench/internal/cell"
	"github.com/rondohost/rondo/bench/internal/proc"
	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/host/sandbox"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/memory"
	"github.com/rondohost/rondo/internal/workload"
	"github.com/rondohost/rondo/internal/workload/rig"
)

// latency also counts the writes that a chain waits for.
func latency(ctx context.Context, c *cell.Cell) error {
	var commits atomic.Int64
	r, err := serveWarm(ctx, c, host.Config{Hooks: host.Hooks{Commit: func(int, time.Duration, error) { commits.Add(1) }}})
	if err != nil {
		return err
	}
	commits.Store(0)
	if err := c.Drive(ctx, r, workload.Latency); err != nil {
		return err
	}
	c.Figures["syncs"] = float64(commits.Load()) / c.Figures["count"] // The first is the start too.
	return nil
}

// longChain compares the hundred steps from the tenth on with the last hundred.
func longChain(ctx context.Context, c *cell.Cell) error {
	var (
		mu    sync.Mutex
		last  time.Time
		steps []time.Duration
	)
	r, err := serveWarm(ctx, c, host.Config{Hooks: host.Hooks{Step: func(host.StepInfo) {
		mu.Lock()
		defer mu.Unlock()
		steps, last = append(steps, time.Since(last)), time.Now()
	}}})
	if err != nil {
		return err
	}
	w := workload.Workload{Orchestration: workload.Chain, Activities: 10_000 / *shrink}
	if err := c.Drive(ctx, r, w); err != nil {
		return err
	}
	mu.Lock()
	defer mu.Unlock()
	own := steps[len(steps)-w.Activities:]
	c.Figures["early_ms"] = medianMillis(own[10:110])
	c.Figures["late_ms"] = medianMillis(own[len(own)-100:])
	return nil
}

func wideFanout(ctx context.Context, c *cell.Cell) error {
	r, err := serve(ctx, c, host.Config{})
	if err != nil {
		return err
	}
	return c.Measure(ctx, r, workload.Workload{Orchestration: workload.Fanout, Activities: 10_000 / *shrink})
}

// language measures a guest. Its store is in memory, so that no disk hides the guest's share.
func language(ctx context.Context, c *cell.Cell) error {
	r, err := serveWarm(ctx, c, host.Config{Store: memory.New(store.Config{})})
	if err != nil {
		return err
	}
	chainMillis := func(steps int) (float64, error) {
		result, err := workload.Workload{Orchestration: workload.Chain, Activities: steps, InFlight: 1}.Run(ctx, r, c.Duration/10)
		if err != nil {
			return 0, err
		}
		return medianMillis(result.Times), nil
	}
	one, err := chainMillis(1)
	if err != nil {
		return err
	}
	many, err := chainMillis(201)
	if err != nil {
		return err
	}
	step := (many - one) / 200
	c.Figures["step_ms"], c.Figures["start_ms"] = step, one-step

	c.Duration /= 2
	if err := c.Drive(ctx, r, workload.Throughput); err != nil {
		return err
	}
	if err := r.Stop(); err != nil {
		return err
	}
	return parked(ctx, c)
}

// parked measures guests that wait for their first activity, which never ends.
func parked(ctx context.Context, c *cell.Cell) error {
	r, err := serve(ctx, c, host.Config{
		Store: memory.New(store.Config{}), CacheBytes: 1 << 40, MaxActivities: 1, DrainTimeout: time.Millisecond,
		Activities: map[string]host.ActivityFunc{"increment": func(ctx context.Context, _ sandbox.Call) ([]byte, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}},
	})
	if err != nil {
		return err
	}
	const batch = 200
	var megabytes [2]float64 // The first batch bears what is paid once.
	for i := range megabytes {
		for range batch {
			if _, err := r.Start(ctx, workload.Chain, rig.Number(5), host.StartOptions{}); err != nil {
				return err
			}
		}
		if err := cell.Until(ctx, func() bool { return r.Stats().Parked == (i+1)*batch }); err != nil {
			return err
		}
		debug.FreeOSMemory()
		megabytes[i] = proc.Memory(os.Getpid())
	}
	c.Figures["parked_kb"] = 1000 * (megabytes[1] - megabytes[0]) / batch
	return nil
}

func medianMillis(times []time.Duration) float64 { return cell.Millis(workload.Quantile(times, 0.5)) }
