package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rondohost/rondo/internal/workload"
)

// A section is what stands between <!-- bench:NAME --> and <!-- /bench --> in the docs.
type section struct{ name, text string }

func (r *results) sections() []section {
	return []section{
		{"machine", fmt.Sprintf("%s\nWriting 4 KiB and syncing it took %s ms.\n", r.machine, spread(r.syncMillis))},
		{"peers", r.peerTables()},
		{"targets", r.targetTable()},
		{"alone", r.aloneTable()},
		{"overload", r.overloadTable()},
		{"languages", r.languageTable()},
		{"settings", r.settingsTable()},
	}
}

func (r *results) writeDocs(dir string) error {
	path := filepath.Join(dir, "performance.md")
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page := string(data)
	for _, s := range r.sections() {
		opening, closing := "<!-- bench:"+s.name+" -->", "<!-- /bench -->"
		before, rest, _ := strings.Cut(page, opening)
		_, after, found := strings.Cut(rest, closing)
		if !found {
			return fmt.Errorf("%s has no %s and %s to put figures between", path, opening, closing)
		}
		page = before + opening + "\n\n" + s.text + "\n" + closing + after
	}
	return errors.Join(os.WriteFile(path, []byte(page), 0o666), os.WriteFile(filepath.Join(dir, "performance.svg"), []byte(r.chart()), 0o666))
}

// A table is Markdown in the making.
type table struct{ strings.Builder }

func newTable(heads ...string) *table {
	t := new(table)
	t.row(heads...)
	t.WriteString(strings.Repeat("|---", len(heads)) + "|\n")
	return t
}

func (t *table) row(cells ...string) {
	for _, text := range cells {
		t.WriteString("| " + strings.ReplaceAll(text, "|", `\|`) + " ")
	}
	t.WriteString("|\n")
}

// cellRow adds a row of figures. The first also tells of any trouble.
func (t *table) cellRow(title string, r *result, figures ...string) {
	row := []string{title}
	for i, figure := range figures {
		if i == 0 {
			row = append(row, r.spread(figure))
		} else {
			row = append(row, spread(r.values(figure)))
		}
	}
	t.row(append(row, strconv.Itoa(len(r.runs)))...)
}

func (r *results) peerTables() string {
	var tables []string
	for _, w := range workload.Main {
		heads, figures := []string{"time, s", "CPU, s"}, []string{"time_s", "cpu_s"}
		if w.InFlight > 0 {
			heads, figures = []string{"a second", "median, ms", "p99, ms", "CPU each, ms"}, []string{"per_s", "p50_ms", "p99_ms", "cpu_each_ms"}
		}
		t := newTable(append(append([]string{w.Title}, heads...), "memory, MB", "runs")...)
		for _, s := range compared {
			t.cellRow(s.title, r.of(s, w.Name), append(figures, "memory_mb")...)
		}
		tables = append(tables, t.String())
	}
	return strings.Join(tables, "\n")
}

func (r *results) targetTable() string {
	t := newTable("what", "target", "measured", "verdict")
	for _, goal := range r.targets() {
		measured := number(goal.measured)
		if !math.IsNaN(goal.measured) {
			measured += goal.unit
		}
		t.row(goal.title, fmt.Sprint(goal.bound, " ", number(goal.limit), goal.unit), measured, goal.verdict())
	}
	return t.String()
}

func (r *results) aloneTable() string {
	t := newTable("what", "measured", "runs")
	for _, row := range []struct{ title, workload, figure string }{
		{"a chain of 10,000, s", "long-chain", "time_s"},
		{"one of its steps 10 to 109, ms", "long-chain", "early_ms"},
		{"one of its last 100 steps, ms", "long-chain", "late_ms"},
		{"a fan-out of 10,000, s", "wide-fanout", "time_s"},
		{"a rewind with 500 of 1,000 siblings failed, until it has finished, s", "rewind-siblings", "narrow_time_s"},
		{"of that, the call to rewind, s", "rewind-siblings", "narrow_calls_s"},
		{"the same with 5,000 of 10,000, s", "rewind-siblings", "wide_time_s"},
		{"of that, the call to rewind, s", "rewind-siblings", "wide_calls_s"},
		{"starting 100,000 instances, until all wait for an event, s", "waiting", "time_s"},
		{"from an event for one of them to its result, p99, ms", "waiting", "p99_ms"},
		{"`rondo run` on an empty store, s", "full-store", "empty_s"},
		{"the same on a full store, s", "full-store", "full_s"},
	} {
		t.cellRow(row.title, r.alone(row.workload), row.figure)
	}
	return t.String()
}

func (r *results) overloadTable() string {
	t := newTable("case", "finished a second, before", "started a second", "finished a second, first half", "second half",
		"memory halfway, MB", "at the end, MB", "runs")
	for _, o := range overloads {
		t.cellRow(o.title, r.alone(o.workload), "calm_per_s", "starts_per_s", "first_per_s", "second_per_s", "first_mb", "second_mb")
	}
	return t.String()
}

func (r *results) languageTable() string {
	t := newTable("language", "SDK lines", "module, kB", "start, ms", "step, ms", "CPU for a five-activity chain, ms", "parked instance, kB")
	for _, s := range languages {
		size, result := math.NaN(), r.of(s, "language")
		if bytes := r.moduleBytes[s]; bytes > 0 {
			size = float64(bytes) / 1000
		}
		row := []string{s.title, number(countLines(s.sdk)), number(size), result.spread("start_ms")}
		for _, figure := range []string{"step_ms", "cpu_each_ms", "parked_kb"} {
			row = append(row, spread(result.values(figure)))
		}
		t.row(row...)
	}
	return t.String()
}

// countLines counts the lines of an SDK that are neither blank nor a // comment.
func countLines(patterns []string) (n float64) {
	for _, pattern := range patterns {
		files, _ := filepath.Glob(filepath.Join("..", "guests", pattern))
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") {
				continue
			}
			for line := range strings.Lines(readText(file)) {
				if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "//") {
					n++
				}
			}
		}
	}
	if n == 0 {
		return math.NaN()
	}
	return n
}

func (r *results) settingsTable() string {
	t := newTable("system", "version", "durability, as read back")
	for _, s := range compared {
		version, settings := "–", "–"
		for _, w := range workload.Main {
			for _, run := range r.of(s, w.Name).runs {
				version, settings = run.Version, run.Settings
			}
		}
		t.row(s.title, version, settings)
	}
	return t.String()
}
