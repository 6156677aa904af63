package azure_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/azuretest"
	"github.com/rondohost/rondo/lease"
)

// These tests count calls while they use the store as a host and a client do.

// A crew runs goroutines until it is stopped, and reports their errors.
type crew struct {
	t   *testing.T
	ctx context.Context
	wg  sync.WaitGroup
}

func newCrew(t *testing.T) (c *crew, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	c = &crew{t: t, ctx: ctx}
	return c, func() {
		cancel()
		c.wg.Wait()
	}
}

func (c *crew) check(err error) {
	if err != nil && c.ctx.Err() == nil {
		c.t.Error(err)
	}
}

// follow calls f with the hints of a topic that have come since its last call.
func (c *crew) follow(s store.Store, topic store.Topic, f func(ids map[string]bool)) {
	hints := make(chan string, 1<<12)
	c.wg.Go(func() { s.Watch(c.ctx, topic, func(id string) { hints <- id }) })
	c.wg.Go(func() {
		for {
			select {
			case <-c.ctx.Done():
				return
			case id := <-hints:
				ids := map[string]bool{id: true}
				for len(hints) > 0 {
					ids[<-hints] = true
				}
				f(ids)
			}
		}
	})
}

func (c *crew) every(d time.Duration, f func()) {
	c.wg.Go(func() {
		for {
			select {
			case <-c.ctx.Done():
				return
			case <-time.After(d):
				f()
			}
		}
	})
}

// own advances a partition's chains of five activities, one commit at a time.
func (c *crew) own(s store.Store, partition int, started func()) {
	ready := make(chan store.Instance, 1<<10)
	loaded := map[string]bool{}
	started = sync.OnceFunc(started)
	c.check(s.Fence(c.ctx, partition, 1))
	c.follow(s, store.Topic(partition), func(ids map[string]bool) {
		defer started()
		if ids[""] {
			due, _, err := s.Due(c.ctx, partition, epoch, 100)
			c.check(err)
			for _, id := range due {
				ids[id] = true
			}
		}
		for id := range ids {
			if id != "" && !loaded[id] {
				loaded[id] = true
				c.wg.Go(func() {
					inst, _, err := s.Load(c.ctx, id, store.Owed)
					c.check(err)
					ready <- inst
				})
			}
		}
	})
	c.wg.Go(func() {
		for {
			var changes []store.Change
			select {
			case <-c.ctx.Done():
				return
			case inst := <-ready:
				for changes = append(changes, link(inst)); len(ready) > 0; {
					changes = append(changes, link(<-ready))
				}
			}
			stale, err := s.Commit(c.ctx, partition, 1, changes)
			if c.check(err); len(stale) > 0 {
				c.t.Errorf("stale: %v", stale)
			}
			for _, change := range changes {
				if !change.Instance.Status.Ended() {
					ready <- change.Instance
				}
			}
		}
	})
}

// link returns the next of a chain's six changes.
func link(inst store.Instance) store.Change {
	c := step(inst)
	c.Delete = []string{fmt.Sprint("key", inst.Pages)}
	if inst.Pages == 5 {
		c.Instance.Status, c.Instance.Ended = store.Completed, epoch
		return c
	}
	c.Dispatch = []store.Item{newItem(inst, store.Activity, fmt.Sprint("key", inst.Pages+1))}
	c.Dispatch[0].Claim = mine
	return c
}

// runChains starts chains from one process, runs them in another, and returns the calls of both.
func runChains(t *testing.T, chains, inFlight int) azuretest.Counts {
	hub, through := azuretest.NewHub(t), new(azuretest.Transport)
	host, client := hub.Open(t, through), hub.Open(t, through)
	c, stop := newCrew(t)
	defer stop()

	var started sync.WaitGroup
	started.Add(host.Partitions() + 1)
	for partition := range host.Partitions() {
		c.own(host, partition, started.Done)
	}
	var waiting sync.Map
	ended, watching := make(chan string, chains), sync.OnceFunc(started.Done)
	c.follow(client, store.TopicEnded, func(hinted map[string]bool) {
		defer watching()
		var ids []string
		for id := range waiting.Range {
			if hinted[""] || hinted[id.(string)] {
				ids = append(ids, id.(string))
			}
		}
		found, err := client.Get(c.ctx, ids...)
		c.check(err)
		for _, inst := range found {
			if inst.Status.Ended() {
				waiting.Delete(inst.ID)
				ended <- inst.ID
			}
		}
	})
	started.Wait()

	through.Reset()
	for n := range chains + inFlight {
		if n >= inFlight {
			select {
			case <-ended:
			case <-time.After(time.Minute):
				t.Fatalf("only %d chains ended", n-inFlight)
			}
		}
		if n < chains {
			c.wg.Go(func() {
				inst := newInstance(fmt.Sprint("chain-", n))
				inst.Created = time.Now()
				waiting.Store(inst.ID, nil)
				c.check(client.Create(c.ctx, inst, newItem(inst, store.Inbox, "key0"), false))
				_, err := client.Get(c.ctx, inst.ID) // A wait begins with a look.
				c.check(err)
			})
		}
	}
	counts := through.Counts()
	t.Logf("%.1f calls a chain, %.1f without polls: %v", float64(counts.Total())/float64(chains), float64(counts.Total()-counts[azuretest.Poll])/float64(chains), counts)
	return counts
}

// How many polls there are depends on the time that passes, so only the idle test bounds them.

func TestAChainTakesAtMost16Calls(t *testing.T) {
	counts := runChains(t, 1, 1)
	if calls := counts.Total() - counts[azuretest.Poll]; calls > 16 {
		t.Errorf("%d calls", calls)
	}
}

func TestChainsTakeAtMost6CallsEachWith64InFlight(t *testing.T) {
	const chains = 128
	counts := runChains(t, chains, 64)
	if calls := counts.Total() - counts[azuretest.Poll]; calls > 6*chains {
		t.Errorf("%d calls for %d chains", calls, chains)
	}
}

func TestGetReadsInstancesThatWereStartedTogetherInOneCall(t *testing.T) {
	hub, through, ctx := azuretest.NewHub(t), new(azuretest.Transport), t.Context()
	hub.Config.Partitions = 1
	client, other := hub.Open(t, through), hub.Open(t, nil)
	var (
		ids  []string
		want []store.Instance
	)
	for n := range 6 {
		inst := newInstance(fmt.Sprint("chain-", n))
		must(t, create(inst)(ctx, client))
		ids, want = append(ids, inst.ID), append(want, inst)
	}
	check := func(calls int) {
		t.Helper()
		through.Reset()
		got, err := client.Get(ctx, ids...)
		must(t, err)
		if diff := cmp.Diff(want, got, cmpopts.SortSlices(func(a, b store.Instance) bool { return a.ID < b.ID })); diff != "" {
			t.Error(diff)
		}
		if counts := through.Counts(); counts[azuretest.Query]+counts[azuretest.Read] != calls {
			t.Errorf("calls: %v, want %d", counts, calls)
		}
	}
	c := step(want[0])
	must(t, other.Swap(ctx, c))
	want[0] = c.Instance
	check(1)

	// One that was purged and one that was replaced are not where the client remembers them.
	must(t, errors.Join(other.Purge(ctx, ids[4], want[4].Version), other.Purge(ctx, ids[5], want[5].Version)))
	want[4].Execution, want[4].Created, want = "x2", epoch.Add(time.Hour), want[:5]
	must(t, create(want[4])(ctx, other))
	check(3)
}

func TestAnIdleWorkerMakesUnder2CallsASecond(t *testing.T) {
	hub, now := azuretest.NewHub(t), time.Now()
	synctest.Test(t, func(t *testing.T) {
		// The service checks the date of a call, and the bubble's clock stands still while a connection is open.
		time.Sleep(time.Until(now))
		through := &azuretest.Transport{Base: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
		s := hub.Open(t, through)
		c, stop := newCrew(t)
		defer stop()

		for partition := range s.Partitions() {
			c.own(s, partition, func() {})
			c.every(30*time.Second, func() {
				_, _, err := s.Due(c.ctx, partition, epoch, 100)
				c.check(err)
			})
		}
		receive := func() {
			_, _, err := s.Receive(c.ctx, store.Want{Claim: mine, Now: epoch, Max: 10, Names: map[string]int{"a": 10, "b": 10, "c": 10}})
			c.check(err)
		}
		c.follow(s, store.TopicActivities, func(map[string]bool) { receive() })
		c.every(30*time.Second, receive)
		c.every(15*time.Second, func() {
			_, err := s.Claims(c.ctx)
			c.check(err)
		})
		survey := func() {
			_, err := s.Records(c.ctx, "lease/")
			c.check(err)
		}
		c.wg.Go(func() { s.WatchRecords(c.ctx, func() { c.wg.Go(survey) }) })
		var version lease.Version
		c.every(5*time.Second, func() {
			c.check(s.SwapRecord(c.ctx, version, lease.Record{Key: "lease/worker", Version: version + 1}))
			version++
			survey()
		})

		time.Sleep(11 * time.Second)
		through.Reset()
		time.Sleep(time.Minute)
		counts := through.Counts()
		t.Logf("%.2f calls a second: %v", float64(counts.Total())/60, counts)
		if counts.Total() >= 2*60 || counts[azuretest.Poll] == 0 {
			t.Errorf("%d calls in a minute", counts.Total())
		}
	})
}
