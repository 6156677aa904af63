package sqlite

import (
	"testing"

	"github.com/rondohost/rondo/host/store"
)

// A page that no instance leads to could never be found again.
func TestPruningAndPurgingLeaveNoPageBehind(t *testing.T) {
	s := mustOpen(t, newPath(t))
	rows := map[string]store.Instance{"a": {ID: "a"}, "b": {ID: "b"}}
	begin := func(id string, generation, oldest int) {
		inst := rows[id]
		change := store.Change{Expect: inst.Version, Pages: [][]byte{{1}, {2}}}
		inst.Version, inst.Generation, inst.Oldest, inst.Pages = inst.Version+1, generation, oldest, 2
		change.Instance, rows[id] = inst, inst
		must(t, s.Swap(t.Context(), change))
	}
	expect := func(want int64) {
		t.Helper()
		var got int64
		must(t, inWriter(t.Context(), s, func(c *conn) { got = c.number(`SELECT count(*) FROM history`) }))
		if got != want {
			t.Errorf("%d pages, want %d", got, want)
		}
	}
	for generation := range 3 {
		begin("a", generation, 0)
		begin("b", generation, 0)
	}
	expect(12)
	begin("a", 3, 2)
	expect(10)
	begin("b", 3, 3)
	expect(6)
	must(t, s.Purge(t.Context(), "a", rows["a"].Version))
	expect(2)
}
