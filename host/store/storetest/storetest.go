// Package storetest is the suite that every [store.Store] passes.
package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
)

// Run tests a store against the contract. For each test it calls newHub, which
// makes an empty hub of at least two partitions and returns a function that
// opens a handle on it, as another process would. Run closes the handles.
func Run(t *testing.T, newHub func(t *testing.T) func() store.Store) {
	for _, test := range slices.Concat(
		instanceTests, changeTests, listTests, partitionTests, activityTests,
		recordTests, hintTests, raceTests, sizeTests, modelTests,
	) {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
			t.Parallel()
			h := hub{T: t, open: newHub(t), now: time.Now().Truncate(time.Microsecond)}
			test(h.another())
		})
	}
}

// A hub is one test's handle on its store. Its methods fail the test on any
// error, so only the test's own goroutine may call those that touch the store.
type hub struct {
	*testing.T
	s    store.Store
	open func() store.Store
	now  time.Time
}

// another returns a new handle on the same hub.
func (h hub) another() *hub {
	h.s = h.open()
	h.Cleanup(func() { h.ok(h.s.Close()) })
	return &h
}

func (h *hub) ok(err error) {
	h.Helper()
	h.is(err, nil)
}

func (h *hub) is(err, want error) {
	h.Helper()
	if !errors.Is(err, want) {
		h.Fatalf("got error %v, want %v", err, want)
	}
}

// equal compares times by their instant, and takes an empty slice for none.
func (h *hub) equal(what string, got, want any) {
	h.Helper()
	if reflect.DeepEqual(got, want) {
		return
	}
	digest := cmp.Transformer("digest", func(b []byte) string {
		if len(b) > 64 {
			return fmt.Sprintf("%d bytes with checksum %x", len(b), crc32.ChecksumIEEE(b))
		}
		return string(b)
	})
	filled := cmp.FilterValues(func(a, b []byte) bool { return len(a)+len(b) > 0 }, digest)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), filled); diff != "" {
		h.Fatalf("%s (-want +got):\n%.4000s", what, diff)
	}
}

// sameItems compares items in any order.
func (h *hub) sameItems(what string, got []store.Item, want ...store.Item) {
	h.Helper()
	byKey := func(a, b store.Item) int { return strings.Compare(a.Instance+"\x00"+a.Key, b.Instance+"\x00"+b.Key) }
	got, want = slices.SortedFunc(slices.Values(got), byKey), slices.SortedFunc(slices.Values(want), byKey)
	if len(got) != len(want) {
		h.equal(what, keys(got), keys(want))
	}
	for i := range got {
		if !sameItem(got[i], want[i]) {
			h.equal(what, got[i], want[i])
		}
	}
}

// sameItem is a quick comparison, for lists of thousands.
func sameItem(a, b store.Item) bool {
	return a.Instance == b.Instance && a.Execution == b.Execution && a.Key == b.Key && a.Kind == b.Kind &&
		a.Due.Equal(b.Due) && bytes.Equal(a.Body, b.Body) && a.Name == b.Name && a.Rank == b.Rank &&
		a.Claim == b.Claim && bytes.Equal(a.Progress, b.Progress)
}

func (h *hub) at(d time.Duration) time.Time { return h.now.Add(d) }

// idIn returns an id that begins with prefix and belongs to a partition.
func (h *hub) idIn(partition int, prefix string) string {
	for n := 0; ; n++ {
		if id := fmt.Sprint(prefix, "-", n); h.partitionOf(id) == partition {
			return id
		}
	}
}

func (h *hub) partitionOf(id string) int { return store.PartitionOf(id, h.s.Partitions()) }

// instance returns the row of a new execution, which it does not store.
func (h *hub) instance(id string) store.Instance {
	return store.Instance{
		ID: id, Execution: fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()), Name: "order",
		Created: h.now, Updated: h.now, Version: lease.NewVersion(), Status: store.Pending, State: []byte("new"),
	}
}

// item returns an item that is due now.
func (h *hub) item(inst store.Instance, kind store.Kind, key string) store.Item {
	it := store.Item{Instance: inst.ID, Execution: inst.Execution, Key: key, Kind: kind, Due: h.now, Body: []byte("body of " + key)}
	if kind == store.Activity || kind == store.Outcome {
		it.Name = "charge"
	}
	return it
}

func (h *hub) first(inst store.Instance) store.Item { return h.item(inst, store.Inbox, "start") }

// create stores a new instance, with the item "start" in its inbox.
func (h *hub) create(id string) store.Instance {
	h.Helper()
	inst := h.instance(id)
	h.ok(h.s.Create(h.Context(), inst, h.first(inst), false))
	return inst
}

// running stores an instance that has no items but these activities, which are free.
func (h *hub) running(id string, activities ...string) store.Instance {
	h.Helper()
	inst := h.create(id)
	c := step(inst)
	c.Delete = []string{"start"}
	for _, key := range activities {
		c.Dispatch = append(c.Dispatch, h.item(inst, store.Activity, key))
	}
	return h.swap(c)
}

// step returns a change that gives an instance a new version, and these pages.
func step(inst store.Instance, pages ...string) store.Change {
	c := store.Change{Expect: inst.Version, Instance: inst, Pages: blobs(pages...)}
	c.Instance.Version = lease.NewVersion()
	c.Instance.Status, c.Instance.Ended = store.Running, time.Time{}
	c.Instance.Updated = inst.Updated.Add(time.Microsecond)
	c.Instance.Pages += len(pages)
	return c
}

// end returns a change that ends an instance.
func end(inst store.Instance, status store.Status) store.Change {
	c := step(inst)
	c.Instance.Status, c.Instance.Ended = status, c.Instance.Updated
	return c
}

func (h *hub) swap(c store.Change) store.Instance {
	h.Helper()
	h.ok(h.s.Swap(h.Context(), c))
	return c.Instance
}

// commit applies a change as the partition's owner, at epoch 1.
func (h *hub) commit(c store.Change) store.Instance {
	h.Helper()
	partition := h.partitionOf(c.Instance.ID)
	h.ok(h.s.Fence(h.Context(), partition, 1))
	stale, err := h.s.Commit(h.Context(), partition, 1, []store.Change{c})
	h.ok(err)
	h.equal("stale", stale, []string{})
	return c.Instance
}

// bothWays runs a test with Swap and with Commit, each on an id of its own.
func (h *hub) bothWays(test func(id string, apply func(store.Change) store.Instance)) {
	test("swapped", h.swap)
	test("committed", h.commit)
}

func (h *hub) load(id string, scope store.Scope) (store.Instance, []store.Item) {
	h.Helper()
	inst, items, err := h.s.Load(h.Context(), id, scope)
	h.ok(err)
	return inst, items
}

// holds checks an instance's row and all its items.
func (h *hub) holds(want store.Instance, items ...store.Item) {
	h.Helper()
	inst, got := h.load(want.ID, store.Everything)
	h.equal("instance", inst, want)
	h.sameItems("items", got, bodiless(items...)...)
}

func (h *hub) get(ids ...string) []store.Instance {
	h.Helper()
	found, err := h.s.Get(h.Context(), ids...)
	h.ok(err)
	slices.SortFunc(found, func(a, b store.Instance) int { return strings.Compare(a.ID, b.ID) })
	return found
}

func (h *hub) history(inst store.Instance, generation, from int) [][]byte {
	h.Helper()
	pages, err := h.s.History(h.Context(), inst.ID, inst.Execution, generation, from, store.AllPages)
	h.ok(err)
	return pages
}

func (h *hub) due(partition int, now time.Time, limit int) ([]string, time.Time) {
	h.Helper()
	ids, next, err := h.s.Due(h.Context(), partition, now, limit)
	h.ok(err)
	return ids, next
}

// notLate checks a time at which to look again against when something is due.
func (h *hub) notLate(next, due time.Time) {
	h.Helper()
	if next.IsZero() || next.After(due) {
		h.Fatalf("next is %v, but something is due at %v", next, due)
	}
}

func newClaim() store.Claim {
	return store.Claim{Worker: "worker-1", Token: fmt.Sprintf("%x", rand.Uint64())}
}

// want asks for up to n activities named "charge".
func (h *hub) want(n int) store.Want {
	return store.Want{Claim: newClaim(), Now: h.now, Max: n, Names: map[string]int{"charge": n}}
}

func (h *hub) receive(want store.Want) []store.Item {
	h.Helper()
	items, _, err := h.s.Receive(h.Context(), want)
	h.ok(err)
	return items
}

// drain receives until nothing more comes.
func (h *hub) drain(want store.Want) (all []store.Item) {
	h.Helper()
	for items := h.receive(want); len(items) > 0; items = h.receive(want) {
		all = append(all, items...)
	}
	return all
}

func (h *hub) claims() []store.Item {
	h.Helper()
	items, err := h.s.Claims(h.Context())
	h.ok(err)
	return items
}

func (h *hub) backlog(now time.Time) store.Backlog {
	h.Helper()
	backlog, err := h.s.Backlog(h.Context(), now)
	h.ok(err)
	return backlog
}

func claimed(it store.Item, claim store.Claim) store.Item {
	it.Claim = claim
	return it
}

func freed(it store.Item) store.Item { return claimed(it, store.Claim{}) }

func settled(it store.Item) store.Item {
	it.Kind, it.Progress = store.Outcome, []byte("result of "+it.Key)
	return freed(it)
}

func dueAt(it store.Item, due time.Time) store.Item {
	it.Due = due
	return it
}

// bodiless returns items as Load and Claims give them: open activities have no body.
func bodiless(items ...store.Item) []store.Item {
	items = slices.Clone(items)
	for i := range items {
		if items[i].Kind == store.Activity {
			items[i].Body = nil
		}
	}
	return items
}

func keys(items []store.Item) (keys []string) {
	for _, it := range items {
		keys = append(keys, it.Key)
	}
	return keys
}

// inbox returns the keys of the inbox items, in their order.
func inbox(items []store.Item) []string {
	return keys(slices.DeleteFunc(slices.Clone(items), func(it store.Item) bool { return it.Kind != store.Inbox }))
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func blobs(texts ...string) (blobs [][]byte) {
	for _, text := range texts {
		blobs = append(blobs, []byte(text))
	}
	return blobs
}

// race starts n calls at once, and returns their errors.
func race(n int, call func(i int) error) []error {
	errs, start := make([]error, n), make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			<-start
			errs[i] = call(i)
		})
	}
	close(start)
	wg.Wait()
	return errs
}

// winner returns which call succeeded, after checking that all others got lost.
func (h *hub) winner(errs []error, lost error) int {
	h.Helper()
	won := slices.Index(errs, nil)
	if won < 0 {
		h.Fatalf("nobody won: %v", errs)
	}
	for _, err := range slices.Delete(errs, won, won+1) {
		h.is(err, lost)
	}
	return won
}
