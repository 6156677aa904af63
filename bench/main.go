// Bench measures rondo beside its peers, and writes the figures into
// docs/performance.md. Run it in this directory, on a quiet Linux machine:
//
//	go run .
//	go run . -systems rondo-sqlite,dbos-sqlite -workloads throughput,latency -rounds 5
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	systems, workloads string
	rounds             int
	budget             time.Duration
	dir                string
	quick, write       bool
}

func main() {
	var o options
	flag.StringVar(&o.systems, "systems", "", "only these `names`, of "+strings.Join(names(jobs(), job.systemName), ","))
	flag.StringVar(&o.workloads, "workloads", "", "only these `names`, of "+strings.Join(names(jobs(), job.workloadName), ","))
	flag.IntVar(&o.rounds, "rounds", 5, "how often each cell runs")
	flag.DurationVar(&o.budget, "budget", 20*time.Minute, "leave out the runs that would end later than this")
	flag.StringVar(&o.dir, "dir", "", "where to put the stores, which must be on a disk (default the temporary directory)")
	flag.BoolVar(&o.quick, "quick", false, "only check that the cells run, at a small size")
	flag.BoolVar(&o.write, "write", true, "write docs/performance.md and its chart, unless a flag has left cells out or shrunk them")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o options) run(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		return errors.New(`this benchmark needs Linux; "rondo bench" runs anywhere`)
	}
	if _, err := os.Stat("systems/rondo"); err != nil || flag.NArg() > 0 || o.rounds < 1 {
		return errors.New("run it in the directory bench, with flags only and at least one round; see -help")
	}
	chosen, err := o.choose(jobs())
	if err != nil {
		return err
	}
	r := &runner{options: o, results: newResults()}
	if r.temp, err = os.MkdirTemp(o.dir, "rondo-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.temp)
	if err := r.runAll(ctx, slices.Clone(chosen)); err != nil {
		return err
	}
	if !o.quick {
		for _, section := range r.sections() {
			if text := measuredOnly(section.text); text != "" {
				fmt.Println(text)
			}
		}
	}
	if err = ctx.Err(); err == nil && o.write && !o.quick && len(chosen) == len(jobs()) {
		err = r.writeDocs("../docs")
	}
	return errors.Join(append(r.failures, err)...)
}

// measuredOnly drops the rows of cells that were not chosen, and the tables that this leaves empty.
func measuredOnly(text string) (kept string) {
	for block := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		lines := slices.DeleteFunc(strings.Split(block, "\n"), func(line string) bool {
			return strings.Contains(line, "| not run |") || strings.Contains(line, "| not measured |") || strings.HasSuffix(line, "| – | – |")
		})
		if len(lines) > 2 || !strings.HasPrefix(block, "|") {
			kept += strings.Join(lines, "\n") + "\n\n"
		}
	}
	return strings.TrimSuffix(kept, "\n")
}

// choose returns the jobs that the flags select.
func (o options) choose(all []job) (_ []job, err error) {
	chosen := slices.Clone(all)
	only := func(list string, name func(job) string) {
		if list == "" {
			return
		}
		wanted, known := strings.Split(list, ","), names(all, name)
		if i := slices.IndexFunc(wanted, func(w string) bool { return !slices.Contains(known, w) }); i >= 0 {
			err = fmt.Errorf("there is no %q; choose from %s", wanted[i], strings.Join(known, ","))
		}
		chosen = slices.DeleteFunc(chosen, func(j job) bool { return !slices.Contains(wanted, name(j)) })
	}
	only(o.systems, job.systemName)
	only(o.workloads, job.workloadName)
	if err == nil && len(chosen) == 0 {
		err = errors.New("none of those systems runs any of those workloads")
	}
	return chosen, err
}

func names(jobs []job, name func(job) string) (distinct []string) {
	for _, j := range jobs {
		if !slices.Contains(distinct, name(j)) {
			distinct = append(distinct, name(j))
		}
	}
	return distinct
}
