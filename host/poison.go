package host

import (
	"context"
	"sync"
	"time"

	"github.com/rondohost/rondo/abi"
)

// Work that takes its worker down must fail in the end, and must not take the
// blameless with it. So each loss of a worker counts against all that it was
// doing, but only up to suspectAfter. From there on work runs one at a time, and
// counts its own delivery first.
const (
	suspectAfter = 3
	// quarantineMax is how long a suspect runs alone before the next may begin.
	quarantineMax = 2 * time.Second
	// carefulFor is how long turns are counted in a partition whose owner died.
	carefulFor = time.Minute
)

func (h *Host) suspectAfter() int { return min(suspectAfter, h.cfg.MaxDeliveries) }

// isolate waits until no other suspect has just begun. Release is never nil.
func (h *Host) isolate(ctx context.Context) (release func(), err error) {
	select {
	case h.quarantine <- struct{}{}:
	case <-ctx.Done():
		return func() {}, ctx.Err()
	}
	leave := sync.OnceFunc(func() { <-h.quarantine })
	timer := time.AfterFunc(quarantineMax, leave)
	return func() {
		timer.Stop()
		leave()
	}, nil
}

func (h *Host) lostTooOften(what string, deliveries int) *abi.Failure {
	if deliveries < h.cfg.MaxDeliveries {
		return nil
	}
	return abi.Failf(abi.FailureLost, "the %s was delivered %d times, and each time its worker died", what, deliveries)
}

// careful reports whether the partition's last owner has died not long ago.
func (p *partition) careful() bool { return p.Adopted && time.Since(p.since) <= carefulFor }

// suspect counts a turn before its guest runs, where the last one may have
// killed the worker. A turn that ends sets the count back.
func (t *turn) suspect() (failure *abi.Failure, release func(), err error) {
	deliveries, release := t.inst.state.deliveries, func() {}
	if deliveries == 0 && !t.careful() {
		return nil, release, nil
	}
	if failure := t.lostTooOften("instance", deliveries); failure != nil {
		return failure, release, nil
	}
	if deliveries >= t.suspectAfter() {
		if release, err = t.isolate(t.gate); err != nil {
			return nil, release, err
		}
	}
	ch := t.inst.change(t.now)
	ch.state.deliveries++
	return nil, release, t.save(ch)
}
