package main

import (
	"fmt"
	"math"

	"github.com/rondohost/rondo/internal/workload"
)

// A target is a bound on something that was measured.
type target struct {
	title    string
	measured float64
	bound    bound
	limit    float64
	unit     string
}

type bound string

const (
	atLeast bound = "at least"
	atMost  bound = "at most"
	under   bound = "under"
	over    bound = "over"
)

func (t target) verdict() string {
	met := map[bound]bool{
		atLeast: t.measured >= t.limit, atMost: t.measured <= t.limit,
		under: t.measured < t.limit, over: t.measured > t.limit,
	}
	switch {
	case math.IsNaN(t.measured), math.IsNaN(t.limit):
		return "not measured"
	case met[t.bound]:
		return "met"
	}
	return "**missed**"
}

// headline returns the figure by which a main workload is judged.
func headline(w workload.Workload) (figure, unit string) {
	switch w.InFlight {
	case 0:
		return "time_s", "s"
	case 1:
		return "p50_ms", "ms"
	}
	return "per_s", "a second"
}

// speed turns a workload's headline figure into one that is higher for the faster.
func (r *results) speed(s *system, w workload.Workload) float64 {
	figure, _ := headline(w)
	if figure == "per_s" {
		return r.of(s, w.Name).median(figure)
	}
	return 1 / r.of(s, w.Name).median(figure)
}

// lead is the target of being some times as fast as the best of the rivals.
func (r *results) lead(ours *system, w workload.Workload, times float64, rivals ...*system) target {
	best, speed := "the best peer", math.NaN()
	for _, rival := range rivals {
		if s := r.speed(rival, w); s > speed || math.IsNaN(speed) && !math.IsNaN(s) {
			best, speed = rival.title, s
		}
	}
	return target{fmt.Sprintf("%s: speed of %s against %s", w.Title, ours.title, best), r.speed(ours, w) / speed, atLeast, times, "×"}
}

func (r *results) targets() []target {
	var (
		latency, long     = r.alone(workload.Latency.Name), r.alone("long-chain")
		siblings, waiting = r.alone("rewind-siblings"), r.alone("waiting")
		full              = r.alone("full-store")
		syncs             = latency.median("syncs")
	)
	added := func(s *system) float64 {
		return r.of(s, "language").median("cpu_each_ms") - r.of(inNative, "language").median("cpu_each_ms")
	}
	all := []target{
		r.lead(rondoSQLite, workload.Throughput, 10, peers...),
		r.lead(rondoPostgres, workload.Throughput, 4, dbosPostgres),
		r.lead(rondoSQLite, workload.Latency, 2, peers...),
		{fmt.Sprintf("the same: median time, against its %s syncs plus 1.5 ms", number(syncs)), latency.median("p50_ms"), atMost, syncs*median(r.syncMillis) + 1.5, " ms"},
		r.lead(rondoSQLite, workload.Wide, 10, peers...),
		r.lead(rondoSQLite, workload.Long, 1.5, peers...),
		{"a chain of 10,000: time, against a chain of 1,000", long.median("time_s") / r.alone(workload.Long.Name).median("time_s"), atMost, 12, "×"},
		{"its step 10,000: time, against step 10", long.median("late_ms") / long.median("early_ms"), atMost, 2, "×"},
		{"a fan-out of 10,000: memory", r.alone("wide-fanout").median("memory_mb"), under, 500, " MB"},
		{"CPU that Wasm adds to a five-activity chain, Go", added(inGo), under, 0.5, " ms"},
		{"CPU that Wasm adds, Go with structs and a time-out", added(inGoAtLarge), under, 0.5, " ms"},
		{"CPU that Wasm adds, Rust", added(inRust), under, 0.1, " ms"},
		{"500 failed five-step instances, rewound and finished", r.alone("rewind").median("time_s"), under, 3, " s"},
		{"a rewind with 5,000 of 10,000 siblings failed: time, against 500 of 1,000", siblings.median("wide_time_s") / siblings.median("narrow_time_s"), atMost, 12, "×"},
		{"100,000 instances waiting for an event: memory", waiting.median("memory_mb"), under, 500, " MB"},
		{"the same: median time from an event to the result", waiting.median("p50_ms"), under, 10, " ms"},
		{"a planned takeover: pause", r.alone("takeover").median("pause_s"), under, 2, " s"},
		{"an idle host, with 1,000 callers waiting: share of a core", r.alone("idle").median("cpu_percent"), under, 1, "%"},
		{"a second `rondo run` of a built Go module", r.alone("second-run").median("time_s"), under, 0.5, " s"},
		{"`rondo run` on a full store: time, against an empty one", full.median("full_s") / full.median("empty_s"), atMost, 2, "×"},
		{"the first page of a list on a full store", full.median("list_ms"), under, 50, " ms"},
	}
	for _, o := range overloads {
		cell := r.alone(o.workload)
		all = append(all,
			target{o.title + ": memory", cell.median("memory_mb"), under, 500, " MB"},
			target{"the same: chains finished a second, in the worse half", min(cell.median("first_per_s"), cell.median("second_per_s")), over, 0, ""},
			target{"the same: leases that lapsed", cell.median("lapses"), atMost, 0, ""})
	}
	return all
}

var overloads = []struct{ workload, title string }{
	{"overload", "overload"},
	{"overload-spin", "overload, with a spinning guest for each core"},
}
