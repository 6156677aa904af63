package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/internal/project"
	"github.com/rondohost/rondo/internal/stores"
	"github.com/rondohost/rondo/internal/terminal"
	"github.com/rondohost/rondo/internal/workload"
	"github.com/rondohost/rondo/internal/workload/rig"
)

// A benchReport is what "rondo bench" prints.
type benchReport struct {
	Store     stores.Kind `json:"store"`
	Guest     string      `json:"guest"`            // "wasm" or "native"
	SyncMs    float64     `json:"syncMs,omitempty"` // of SQLite's disk
	Workloads []benchRow  `json:"workloads"`
}

type benchRow struct {
	Name                string  `json:"name"`
	Title               string  `json:"title"`
	Count               int     `json:"count"`
	PerSecond           float64 `json:"perSecond"`
	ActivitiesPerSecond float64 `json:"activitiesPerSecond"`
	MedianMs            float64 `json:"medianMs"`
	P99Ms               float64 `json:"p99Ms"`
}

func (c *cli) benchCommand() *cobra.Command {
	length := duration(3 * time.Second)
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure how fast orchestrations run on a store",
		Long: `Bench runs chains and a fan-out of activities that add one, checks their results,
and prints how fast they were.

It never opens your hub. It makes its own, beside the SQLite file or in the same
database or account, and cleans that up afterwards. With Go installed it builds a
guest; without, it runs the same steps in native code.`,
		Args: takes,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := c.bench(cmd.Context(), time.Duration(length))
			if err != nil {
				return err
			}
			return c.print(report, report.text())
		},
	}
	c.addJSONFlag(cmd)
	cmd.Flags().Var(&length, "duration", "how long each of the two loops of short chains runs")
	c.addStoreFlags(cmd)
	c.addPartitionsFlag(cmd)
	_ = cmd.Flags().MarkHidden("hub") // It makes no difference.
	return cmd
}

func (c *cli) bench(ctx context.Context, length time.Duration) (report benchReport, err error) {
	hub, err := rig.NewScratch(ctx, c.hub.store, c.hub.config.Partitions)
	if err != nil {
		return report, badInput(err)
	}
	defer c.removeScratch(context.WithoutCancel(ctx), hub)
	if report.Store = hub.Kind; hub.Kind == stores.SQLite {
		sync, err := workload.SyncTime(hub.Name)
		if err != nil {
			return report, err
		}
		report.SyncMs = 1000 * sync.Seconds()
	} else {
		c.stderr.Say("Working in the new hub %s. The figures are as durable as your server's own settings.", hub.Name)
	}

	c.stderr.SetStatus("building the guest")
	config := host.Config{Store: hub.Store}
	messages := c.stderr.Lines()
	defer messages.Close()
	guest, err := rig.BuildGuest(ctx, messages)
	report.Guest = "wasm"
	if _, missing := errors.AsType[*project.ToolchainError](err); missing {
		c.stderr.Say("Go is not installed, so the steps run in native code, and the figures leave out the sandbox.")
		report.Guest = "native"
		guest, config.Loader = rig.Native()
	} else if err != nil {
		return report, err
	}
	r, err := rig.Serve(ctx, config, guest)
	if err != nil {
		return report, err
	}
	report.Workloads, err = c.runWorkloads(ctx, r, length)
	return report, errors.Join(err, r.Stop())
}

func (c *cli) runWorkloads(ctx context.Context, r *rig.Rig, length time.Duration) (rows []benchRow, _ error) {
	if err := workload.WarmUp(ctx, r); err != nil {
		return nil, err
	}
	for _, w := range workload.Main {
		c.stderr.SetStatus("running " + w.Title)
		result, err := w.Run(ctx, r, length)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.Title, err)
		}
		rows = append(rows, benchRow{
			Name: w.Name, Title: w.Title, Count: len(result.Times),
			PerSecond: result.PerSecond(), ActivitiesPerSecond: result.PerSecond() * float64(w.Activities),
			MedianMs: 1000 * workload.Quantile(result.Times, 0.5).Seconds(),
			P99Ms:    1000 * workload.Quantile(result.Times, 0.99).Seconds(),
		})
	}
	return rows, nil
}

func (c *cli) removeScratch(ctx context.Context, hub *rig.Scratch) {
	c.stderr.SetStatus("cleaning up")
	defer c.stderr.SetStatus("")
	if err := hub.Remove(ctx); err != nil {
		c.stderr.Say("The benchmark's hub %s is left for you to delete: %v", hub.Name, err)
	} else if hub.Kind == stores.Azure {
		c.stderr.Say("The benchmark's hub is empty. You may delete the table, the container and the queues with %s in their names.", hub.Name)
	}
}

func (r benchReport) text() string {
	rows := [][]string{{"WORKLOAD", "FINISHED", "A SECOND", "ACTIVITIES A SECOND", "MEDIAN", "P99"}}
	for _, w := range r.Workloads {
		perSecond, p99 := "-", "-"
		if w.Count > 1 {
			perSecond, p99 = fmt.Sprintf("%.1f", w.PerSecond), fmt.Sprintf("%.1f ms", w.P99Ms)
		}
		rows = append(rows, []string{
			w.Title, terminal.Number(w.Count), perSecond, terminal.Number(int(w.ActivitiesPerSecond)), fmt.Sprintf("%.1f ms", w.MedianMs), p99,
		})
	}
	text := terminal.Table(rows)
	if r.SyncMs > 0 {
		text += fmt.Sprintf("\nA sync of this disk takes %.2f ms, and each step of a chain waits for one.\n", r.SyncMs)
	}
	return text
}
