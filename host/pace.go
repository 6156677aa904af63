package host

import (
	"context"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondohost/rondo/internal/pause"
)

// recheckEvery is how often a loop reads the store with no hint, in case one was lost.
const recheckEvery = 30 * time.Second

// A signal wakes one loop. Raising it twice is the same as once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns when the signal is raised, the time has passed or ctx has ended.
func (s signal) wait(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// A backoff spaces out the retries of a store call.
type backoff struct{ last time.Duration }

func (b *backoff) wait(ctx context.Context) {
	b.last = min(max(2*b.last, 20*time.Millisecond), 2*time.Second)
	pause.For(ctx, jitter(b.last))
}

func (b *backoff) reset() { b.last = 0 }

// jitter shortens a delay at random by up to a fifth.
func jitter(d time.Duration) time.Duration { return d - rand.N(d/5+1) }

// each calls fn for all the things, some side by side so that their writes share
// commits, and returns the first error.
func each[T any](things []T, fn func(T) error) error {
	if len(things) == 1 {
		return fn(things[0])
	}
	var g errgroup.Group
	g.SetLimit(64)
	for _, thing := range things {
		g.Go(func() error { return fn(thing) })
	}
	return g.Wait()
}
