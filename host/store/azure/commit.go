package azure

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
)

// Fence implements [store.Partitions].
func (s *Store) Fence(ctx context.Context, partition int, epoch int64) error {
	p, err := s.partition(partition)
	if err != nil {
		return err
	}
	for try := 0; ; try++ {
		f, err := read[fence](ctx, p.table, fenceKey)
		switch {
		case err != nil:
			return err
		case epochOf(f) > epoch:
			return store.ErrFenced
		case epochOf(f) == epoch:
			return nil
		}
		if err := p.write(ctx, swap(fenceKey, f.condition(), fence{epoch})); !errors.Is(err, errMoved) {
			return err
		}
		if err := pause(ctx, try); err != nil {
			return err
		}
		// An old owner that commits without a break would win every race, since it
		// need not read before it writes. A new ETag makes it stumble.
		if err := p.write(ctx, touch(fenceKey)); isFault(err) {
			return err
		}
	}
}

func epochOf(f *kept[fence]) int64 {
	if f == nil {
		return 0
	}
	return f.v.Epoch
}

// fenceAt returns the fence if it is at epoch, and otherwise [store.ErrFenced].
// If the answer is not checked by a write, it must be fresh.
func (p *partition) fenceAt(ctx context.Context, epoch int64, fresh bool) (f *kept[fence], err error) {
	if f = recall[fence](p.table, fenceKey); fresh || f == nil || f.v.Epoch != epoch {
		f, err = read[fence](ctx, p.table, fenceKey)
	}
	if err == nil && epochOf(f) != epoch {
		err = store.ErrFenced
	}
	return f, err
}

// Commit implements [store.Partitions].
func (s *Store) Commit(ctx context.Context, partition int, epoch int64, changes []store.Change) (stale []string, err error) {
	p, err := s.partition(partition)
	if err != nil {
		return nil, err
	}
	var unplanned, planned []*change
	for _, c := range changes {
		if s.partitionOf(c.Instance.ID) != p {
			return nil, fmt.Errorf("commit to partition %d: instance %q is not in it", partition, c.Instance.ID)
		}
		unplanned = append(unplanned, &change{Change: c})
	}
	release, err := p.turns.take(ctx, fenceKey)
	if err != nil {
		return nil, err
	}
	defer release()

	all := slices.Clone(unplanned)
	defer func() {
		if errors.Is(err, store.ErrFenced) && slices.ContainsFunc(all, func(c *change) bool { return c.landed && c.Expect == 0 }) {
			err = fmt.Errorf("partition %d got a newer owner in the middle of a commit", partition)
		}
	}()
	for len(unplanned)+len(planned) > 0 {
		if _, err := parallel(unplanned, func(c *change) (any, error) { return nil, p.prepare(ctx, c) }); err != nil {
			return nil, err
		}
		for _, c := range unplanned {
			if c.stale {
				stale = append(stale, c.Instance.ID)
			} else {
				planned = append(planned, c)
			}
		}
		if len(planned) == 0 {
			break
		}
		if unplanned, planned, err = p.commit(ctx, epoch, planned); err != nil {
			return nil, err
		}
	}
	if len(stale) == len(changes) {
		if _, err := p.fenceAt(ctx, epoch, true); err != nil {
			return nil, err
		}
	}
	return stale, nil
}

// commit sends the fence and as many changes as fit in one transaction. It
// returns the changes that need a new plan, and those that still have a good one.
func (p *partition) commit(ctx context.Context, epoch int64, changes []*change) (unplanned, planned []*change, err error) {
	f, err := p.fenceAt(ctx, epoch, false)
	if err != nil {
		for _, c := range changes {
			p.abandon(ctx, c)
		}
		return nil, nil, err
	}
	groups := [][]action{{swap(fenceKey, f.condition(), fence{epoch})}}
	var taken load
	for _, c := range changes {
		if !taken.add(c.plan.actions...) {
			break
		}
		groups = append(groups, c.plan.actions)
	}
	sent, rest := changes[:len(groups)-1], changes[len(groups)-1:]

	switch blamed, err := p.transact(ctx, groups...); {
	case !errors.Is(err, errMoved):
		if err == nil {
			_, err = parallel(sent, func(c *change) (any, error) { return nil, p.conclude(ctx, c) })
		}
		var hints []hint.Hint
		for _, c := range sent {
			c.landed, hints = true, append(hints, hint.Committed(&c.Change)...)
		}
		p.news.announce(hints...)
		return nil, rest, err
	case blamed < 0:
		return sent, rest, nil
	case blamed == 0:
		return nil, changes, nil
	default:
		loser := changes[blamed-1]
		return []*change{loser}, slices.Delete(changes, blamed-1, blamed), nil
	}
}
