package sqlite

import (
	"strconv"
	"testing"

	"github.com/rondohost/rondo/host/store/storetest"
)

// fillInstances adds instances as [storetest.Queries] wants them: as many
// finished ones as its argument says, and a tenth as many running.
const fillInstances = `
	WITH RECURSIVE numbers (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers WHERE n < ?1 * 11 / 10)
	INSERT INTO instances (` + instanceColumns + `, last)
	SELECT iif(n <= ?1 / 20, 'old-', 'order-') || n, 'e', iif(n % 1000 = 1, 'rare', 'order'), n, 1,
		iif(n > ?1, 'Running', iif(n % 1000 = 0, 'Failed', 'Completed')), '', n, n, 0, 0, 0, zeroblob(100), 0
	FROM numbers`

func BenchmarkChains(b *testing.B) {
	for _, inFlight := range []int{1, 64} {
		b.Run(strconv.Itoa(inFlight), func(b *testing.B) { storetest.Chains(b, mustOpen(b, newPath(b)), inFlight) })
	}
}

func BenchmarkQueries(b *testing.B) {
	s := mustOpen(b, newPath(b))
	_, err := s.exec(b.Context(), fillInstances, 1_000_000)
	must(b, err)
	_, err = s.exec(b.Context(), `
		WITH owed (kind, name, due) AS (VALUES (2, 'wake', 1e17), (4, 'unwanted', 1), (4, 'later', 1e17))
		INSERT INTO items (ref, key, partition, kind, due, name, rank, tier)
		SELECT ref, owed.name, ref % 4, kind, due, owed.name, 0, 0 FROM instances, owed WHERE status = 'Running'`)
	must(b, err)
	storetest.Queries(b, s)
}

func BenchmarkOpen(b *testing.B) {
	path := newPath(b)
	must(b, mustOpen(b, path).Close())
	for b.Loop() {
		must(b, mustOpen(b, path).Close())
	}
}
