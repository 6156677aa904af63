package storetest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
)

var raceTests = []func(*hub){
	oneOfFiftyCreatesWins, oneWriterOfAVersionWins, oneSwapOfARecordWins, eachActivityIsClaimedOnce,
	oneUpdateOfAClaimWins, noCommitLandsBehindAFence, aCreateFailsOrIsSeenByBury, appendsSurviveCommits,
	nothingOutlivesAPurge, aWithdrawalMeetsAWorker, loadSeesOneVersion,
}

// pair returns two handles, for races within a process and between processes.
func (h *hub) pair() [2]store.Store { return [2]store.Store{h.s, h.another().s} }

func oneOfFiftyCreatesWins(h *hub) {
	s := h.pair()
	rivals := make([]store.Instance, 50)
	won := h.winner(race(len(rivals), func(i int) error {
		rivals[i] = h.instance("a")
		return s[i%2].Create(h.Context(), rivals[i], h.item(rivals[i], store.Inbox, strconv.Itoa(i)), i%4 < 2)
	}), store.ErrExists)
	h.holds(rivals[won], h.item(rivals[won], store.Inbox, strconv.Itoa(won)))
}

// commitOne is Commit with the answers of Swap.
func (h *hub) commitOne(s store.Store, epoch int64, c store.Change) error {
	stale, err := s.Commit(h.Context(), h.partitionOf(c.Instance.ID), epoch, []store.Change{c})
	if err == nil && len(stale) > 0 {
		return store.ErrConflict
	}
	return err
}

func oneWriterOfAVersionWins(h *hub) {
	s := h.pair()
	for _, id := range numbered("a", 4) {
		inst := h.commit(step(h.running(id)))
		changes := make([]store.Change, 8)
		won := h.winner(race(len(changes), func(i int) error {
			changes[i] = step(inst, strconv.Itoa(i))
			changes[i].Put = []store.Item{h.item(inst, store.Message, strconv.Itoa(i))}
			if i == 0 {
				return h.commitOne(s[0], 1, changes[i])
			}
			return s[i%2].Swap(h.Context(), changes[i])
		}), store.ErrConflict)
		h.holds(changes[won].Instance, changes[won].Put...)
		h.equal("history", h.history(inst, 0, 0), changes[won].Pages)
	}
}

func oneSwapOfARecordWins(h *hub) {
	s := h.pair()
	var old lease.Version
	for range 4 {
		rivals := make([]lease.Record, 10)
		won := h.winner(race(len(rivals), func(i int) error {
			rivals[i] = record("key", strconv.Itoa(i))
			return s[i%2].SwapRecord(h.Context(), old, rivals[i])
		}), store.ErrConflict)
		h.equal("records", h.records(""), rivals[won:won+1])
		old = rivals[won].Version
	}
}

func eachActivityIsClaimedOnce(h *hub) {
	s := h.pair()
	for _, id := range numbered("a", 4) {
		h.fanOut(id, "charge", 25, 0, h.now)
	}
	got := make([][]store.Item, 6)
	h.ok(errors.Join(race(len(got), func(i int) error {
		for {
			items, _, err := s[i%2].Receive(h.Context(), h.want(7))
			if got[i] = append(got[i], items...); err != nil || len(items) == 0 {
				return err
			}
		}
	})...))
	all := append(slices.Concat(got...), h.drain(h.want(100))...)
	h.equal("received", len(all), 100)
	h.sameItems("claims", h.claims(), bodiless(all...)...)
}

// Recovery hands a claim back while its worker, not quite dead, settles it.
func oneUpdateOfAClaimWins(h *hub) {
	s := h.pair()
	inst := h.running("a", numbered("task", 10)...)
	var want []store.Item
	for _, task := range h.drain(h.want(10)) {
		updates := []store.Item{settled(task), freed(task), claimed(task, newClaim())}
		won := h.winner(race(3, func(i int) error { return s[i%2].Update(h.Context(), task.Claim, updates[i]) }), store.ErrConflict)
		want = append(want, updates[won])
	}
	h.holds(inst, want...)
}

func noCommitLandsBehindAFence(h *hub) {
	successor := h.another()
	inst := h.running(h.idIn(0, "a"))
	h.ok(h.s.Fence(h.Context(), 0, 1))
	for epoch := int64(1); epoch <= 10; epoch++ {
		begun, stopped := make(chan struct{}), make(chan error, 1)
		go func() {
			begin := sync.OnceFunc(func() { close(begun) })
			defer begin()
			for h.Context().Err() == nil {
				c := step(inst, "page")
				if err := h.commitOne(h.s, epoch, c); err != nil {
					stopped <- err
					return
				}
				inst = c.Instance
				begin()
			}
		}()
		id := h.idIn(0, "a")
		<-begun
		h.ok(successor.s.Fence(h.Context(), 0, epoch+1))
		seen := successor.get(id)
		h.is(<-stopped, store.ErrFenced)
		h.equal("what the successor saw", seen, []store.Instance{inst})
		successor.holds(inst)
	}
	h.equal("pages", len(h.history(inst, 0, 0)), inst.Pages)
}

func aCreateFailsOrIsSeenByBury(h *hub) {
	s := h.pair()
	for _, id := range numbered("a", 30) {
		inst := h.instance(id)
		var seen []store.Instance
		errs := race(2, func(i int) (err error) {
			if i == 0 {
				return s[0].Create(h.Context(), inst, h.first(inst), true)
			}
			if err = s[1].Bury(h.Context(), id, inst.Execution, h.now); err == nil {
				seen, err = s[1].Get(h.Context(), id)
			}
			return err
		})
		h.ok(errs[1])
		if len(seen) == 0 {
			h.is(errs[0], store.ErrBuried)
			h.equal("instances", h.get(id), []store.Instance{})
		} else {
			h.ok(errs[0])
		}
	}
}

func appendsSurviveCommits(h *hub) {
	const senders, each = 4, 10
	s := h.pair()
	inst := h.commit(step(h.running("a")))
	var sending atomic.Int32
	sending.Store(senders)
	var consumed []string
	h.ok(errors.Join(race(senders+1, func(i int) error {
		if i < senders {
			defer sending.Add(-1)
			for _, key := range numbered(fmt.Sprint(i, "-"), each) {
				if err := s[i%2].Append(h.Context(), h.item(inst, store.Inbox, key)); err != nil {
					return err
				}
			}
			return nil
		}
		for last := false; !last; {
			last = sending.Load() == 0
			loaded, items, err := h.s.Load(h.Context(), "a", store.Owed)
			if err != nil {
				return err
			}
			c := step(loaded)
			c.Delete = keys(items)
			// An append leaves the version alone, so no commit is stale.
			if err := h.commitOne(h.s, 1, c); err != nil {
				return err
			}
			consumed = append(consumed, c.Delete...)
		}
		return nil
	})...))
	for i := range senders {
		own := slices.DeleteFunc(slices.Clone(consumed), func(key string) bool { return key[:1] != strconv.Itoa(i) })
		h.equal("one sender's events", own, numbered(fmt.Sprint(i, "-"), each))
	}
}

func nothingOutlivesAPurge(h *hub) {
	s := h.pair()
	for _, id := range numbered("a", 10) {
		inst, _, _, held := h.oneOfEach(id)
		calls := []func() error{
			func() error { return s[1].Append(h.Context(), h.item(inst, store.Inbox, "event")) },
			func() error { return s[0].Purge(h.Context(), id, inst.Version) },
			func() error { return s[1].Update(h.Context(), held.Claim, settled(held)) },
			func() error { _, _, err := s[1].Receive(h.Context(), h.want(1)); return err },
		}
		allowed := []error{store.ErrNotFound, nil, store.ErrConflict, nil}
		for i, err := range race(len(calls), func(i int) error { return calls[i]() }) {
			if err != nil {
				h.is(err, allowed[i])
			}
		}
		h.holds(h.running(id))
	}
	h.sameItems("claims", h.claims())
	h.equal("backlog", h.backlog(store.Never), store.Backlog{})
}

// Whichever comes first, an activity that is withdrawn stays only for as long as it is claimed.
func aWithdrawalMeetsAWorker(h *hub) {
	s := h.pair()
	for _, id := range numbered("a", 10) {
		tasks := numbered("task", 6)
		c := step(h.running(id, tasks...))
		c.Withdraw = tasks
		held := h.receive(h.want(3))
		var received []store.Item
		h.ok(errors.Join(race(len(held)+2, func(i int) (err error) {
			switch i {
			case len(held):
				received, _, err = s[1].Receive(h.Context(), h.want(2))
				return err
			case len(held) + 1:
				return s[0].Swap(h.Context(), c)
			}
			return s[1].Update(h.Context(), held[i].Claim, freed(held[i]))
		})...))
		h.holds(c.Instance, received...)
		for _, it := range received {
			h.ok(h.s.Update(h.Context(), it.Claim, freed(it)))
		}
		h.holds(c.Instance)
	}
}

// Version n has n pages, and the messages "0" to "n-1".
func loadSeesOneVersion(h *hub) {
	const steps = 30
	s := h.pair()
	inst := h.running("a")
	var done atomic.Bool
	h.ok(errors.Join(race(3, func(i int) error {
		if i == 2 {
			defer done.Store(true)
			for _, key := range numbered("", steps) {
				c := step(inst, key)
				c.Put = []store.Item{h.item(inst, store.Message, key)}
				if err := h.s.Swap(h.Context(), c); err != nil {
					return err
				}
				inst = c.Instance
			}
		}
		for n := 0; n < 20*steps && i < 2 && !done.Load(); n++ {
			got, items, err := s[i].Load(h.Context(), "a", store.Owed)
			if err != nil {
				return err
			}
			pages, err := s[i].History(h.Context(), "a", got.Execution, 0, 0, store.AllPages)
			if err != nil {
				return err
			}
			if len(items) != got.Pages || len(pages) < got.Pages {
				return fmt.Errorf("version %d came with %d items and %d pages", got.Pages, len(items), len(pages))
			}
		}
		return nil
	})...))
}
