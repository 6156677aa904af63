package sdktest

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/rondohost/rondo/abi"
)

func TestGoroutinesChannelsAndSyncReplay(t *testing.T) {
	equal(t, replayed(t, guest(t), "pipeline", "").output(), "21")
}

func TestErrgroupStopsAtTheFirstFailure(t *testing.T) {
	end := replayed(t, guest(t), "errgroup", "").finish()
	wantFailure(t, end.Failure, "Declined", `activity "fail": no`)
	equal(t, end.Causes, []int{2})
}

func TestSleepsAndTimeoutsAreDurable(t *testing.T) {
	equal(t, replayed(t, guest(t), "clocks", "").output(), `["2030-01-01","1h0m0s","2h0m0s","4h0m0s","76h0m0s"]`)
}

func TestMapOrderAndSelectReplay(t *testing.T) {
	first := replayed(t, guest(t), "shuffle", "").output()
	other := newInstance(t, guest(t))
	check(t, other.Start("order-2", "shuffle", ""))
	if other.output() == first {
		t.Errorf("two instances both chose %s, so nothing was left to chance", first)
	}
}

func TestRandomNumbersReplayAndDifferBetweenInstances(t *testing.T) {
	var first, second []string
	check(t, json.Unmarshal([]byte(replayed(t, guest(t), "random", "").output()), &first))
	other := newInstance(t, guest(t))
	check(t, other.Start("order-2", "random", ""))
	check(t, json.Unmarshal([]byte(other.output()), &second))

	distinct := slices.Compact(slices.Sorted(slices.Values(slices.Concat(first, second))))
	if len(distinct) != 18 {
		t.Errorf("want 18 different draws, got %q and %q", first, second)
	}
}

func TestRandomNumbersDoNotRepeatWithinAStep(t *testing.T) {
	equal(t, replayed(t, guest(t), "many-draws", "").output(), "900")
}

func TestATimerWakesAnOrchestratorThatHasNoOtherGoroutine(t *testing.T) {
	equal(t, replayed(t, guest(t), "lone-timer", "").output(), `["1h0m0s",true]`)
}

func TestRandomNumbersStartAgainAtEachDelivery(t *testing.T) {
	equal(t, start(t, "branch", "100").output(), start(t, "branch", "0").output())
}

func TestAllocatingChangesNoTask(t *testing.T) {
	lean, heavy := start(t, "allocate", "0"), start(t, "allocate", "80")
	lean.output()
	heavy.output()
	equal(t, heavy.scheduled(), lean.scheduled())

	heavy.Close()
	check(t, heavy.Step()) // This replays the collector's timers too.
}

func TestLogsKeepTheirLevelAndAppearOnce(t *testing.T) {
	var lines []string
	in := newInstance(t, guest(t))
	in.Evict = true
	in.Log = func(level abi.Level, line string) { lines = append(lines, fmt.Sprint(level, " ", line)) }
	check(t, in.Start("order-1", "logs", ""))
	in.output()
	equal(t, lines, []string{"1 from fmt", "1 from log", "2 from slog order=7", "3 the end"})
}

func TestFaultsGiveReadableFailures(t *testing.T) {
	for name, want := range map[string][]string{
		"panic":                     {"Panic", "panic: assignment to entry in nil map", "guest/faults.go:"},
		"goroutine panic":           {"Trap", "boom", "guest/faults.go:"},
		"fatal":                     {"Trap", "no way"},
		"deadlock":                  {"Deadlock"},
		"deadlock after a time-out": {"Deadlock"},
		"recursion":                 {"Limit", "recursion", "main.descend"},
		"hog":                       {"Limit", "memory"},
		"misfit":                    {"Error", `activity "echo": decoding its value`},
		"unencodable":               {"Error", `activity "echo": encoding its input`},
	} {
		t.Run(name, func(t *testing.T) {
			wantFailure(t, start(t, name, "").finish().Failure, want[0], want[1:]...)
		})
	}
	wantFailure(t, start(t, "countdown", `"ten"`).finish().Failure, "Error", `the input does not fit orchestrator "countdown"`)
}
