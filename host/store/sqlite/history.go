package sqlite

import (
	"context"
	"iter"
	"slices"

	"github.com/rondohost/rondo/host/store"
)

// A page is a row of the table history, without its events.
type page struct {
	serial             int64
	generation, number int
}

// pages yields an instance's pages, from its last back to its first.
func (c *conn) pages(last int64) iter.Seq[page] {
	return func(yield func(page) bool) {
		for at := last; at != 0; {
			p, found := page{serial: at}, false
			for r := range c.query(`SELECT previous, generation, page FROM history WHERE serial = ?`, at) {
				at, p.generation, p.number, found = r.int64(), r.int(), r.int(), true
			}
			if !found || !yield(p) || at >= p.serial {
				return
			}
		}
	}
}

// appendPages adds a change's pages after the last, and returns the new last.
func (c *conn) appendPages(last int64, change *store.Change) int64 {
	inst := &change.Instance
	for i, events := range change.Pages {
		c.exec(`INSERT INTO history VALUES (NULL, ?, ?, ?, ?)`, last, inst.Generation, inst.Pages-len(change.Pages)+i, events)
		last = c.db.LastInsertRowID()
	}
	return last
}

// prunePages removes the generations before oldest, and returns the new last page.
func (c *conn) prunePages(last int64, oldest int) int64 {
	var first int64 // of those that stay
	for p := range c.pages(last) {
		if p.generation >= oldest {
			first = p.serial
		} else {
			c.exec(`DELETE FROM history WHERE serial = ?`, p.serial)
		}
	}
	if first == 0 {
		return 0
	}
	c.exec(`UPDATE history SET previous = 0 WHERE serial = ?`, first)
	return last
}

// History implements [store.Instances].
func (s *Store) History(ctx context.Context, id, execution string, generation, from, to int) (pages [][]byte, err error) {
	err = s.read(ctx, func(c *conn) error {
		below := to // A page that was written again hides the older one.
		for p := range c.pages(c.number(`SELECT last FROM instances WHERE id = ? AND execution = ?`, id, execution)) {
			if p.generation < generation || p.generation == generation && p.number < from {
				break
			}
			if p.generation == generation && p.number < below {
				below = p.number
				for r := range c.query(`SELECT events FROM history WHERE serial = ?`, p.serial) {
					pages = append(pages, r.blob())
				}
			}
		}
		return nil
	})
	slices.Reverse(pages)
	return pages, err
}
