package scenario_test

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/internal/azuretest"
	"github.com/rondohost/rondo/test/internal/rig"
)

// On Azure, calls are the bill. These count those of a real host with the default
// lease, and of a client that stands for another process.

func countedHub(t *testing.T) (*rig.Hub, *azuretest.Transport) {
	through := new(azuretest.Transport)
	h := rig.New(t, rig.Azure(t, azuretest.NewHub(t), through))
	h.Join(rig.Options{Lease: 15 * time.Second, Slots: host.DefaultMaxActivities})
	return h, through
}

// callsPerChain starts chains of five activities all at once, and waits for them. It
// leaves out the polls, whose number depends only on the time that passes.
func callsPerChain(t *testing.T, h *rig.Hub, through *azuretest.Transport, chains int) float64 {
	var group errgroup.Group
	ctx := rig.Context(t)
	through.Reset()
	for range chains {
		group.Go(func() error {
			id, err := h.Start(ctx, "chain", []byte("5"), host.StartOptions{})
			if err == nil {
				_, err = h.Wait(ctx, id)
			}
			return err
		})
	}
	rig.Must(t, group.Wait())
	counts := through.Counts()
	calls := float64(counts.Total()-counts[azuretest.Poll]) / float64(chains)
	t.Logf("%.1f calls a chain, and %.1f with polls: %v", calls, float64(counts.Total())/float64(chains), counts)
	return calls
}

// takesAtMost wants one of several rounds within a limit. The first also reads the
// module, and renewals and sweeps may fall within any.
func takesAtMost(t *testing.T, limit float64, chains int) {
	t.Parallel()
	h, through := countedHub(t)
	for round := 1; round <= 8; round++ {
		if callsPerChain(t, h, through, chains) <= limit {
			h.Ledger.Once(round * chains * 5)
			return
		}
	}
	t.Errorf("every round took more than %v calls a chain", limit)
}

func TestOnAzureAChainTakesAtMost16Calls(t *testing.T) { takesAtMost(t, 16, 1) }

func TestOnAzureChainsTakeAtMost6CallsEachWith64InFlight(t *testing.T) { takesAtMost(t, 6, 64) }

func TestOnAzureAnIdleWorkerMakesUnder2CallsASecond(t *testing.T) {
	t.Parallel()
	_, through := countedHub(t)
	time.Sleep(10 * time.Second) // Polling backs off.
	through.Reset()
	began := time.Now()
	time.Sleep(30 * time.Second) // Every loop of the host comes round.
	counts := through.Counts()
	rate := float64(counts.Total()) / time.Since(began).Seconds()
	if t.Logf("%.2f calls a second: %v", rate, counts); rate >= 2 || counts[azuretest.Poll] == 0 {
		t.Error("want some polls, and under 2 calls a second")
	}
}
