package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rondohost/rondo/abi"
	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/progress"
	"github.com/rondohost/rondo/internal/standby"
	"github.com/rondohost/rondo/internal/stores"
	"github.com/rondohost/rondo/internal/terminal"
)

// interruptGrace is how long activities may run on after Ctrl-C, unless
// --drain-timeout says otherwise.
const interruptGrace = time.Second

// A run is one invocation of "rondo run".
type run struct {
	*cli
	cmd            *cobra.Command
	flags          *hostFlags
	path, name, id string
	input, wasm    []byte

	view *progress.View
	host *standby.Host
}

func (c *cli) runCommand() *cobra.Command {
	r := &run{cli: c}
	r.cmd = &cobra.Command{
		Use:   "run MODULE NAME",
		Short: "Host an orchestration until it ends, and print its result",
		Long: `Run deploys MODULE, a .wasm file or a project's directory, starts the orchestrator
NAME, and hosts it until it ends. The result goes to stdout, as JSON.

With an --id that exists it resumes that instance, or prints its result. If another
host serves the hub, run leaves the work to it, and takes over if it leaves.`,
		Example: `  rondo run ./orders checkout --input '{"item": "book"}'
  rondo run orders.wasm checkout --id order-17 --input @order.json`,
		Args:              takes,
		ValidArgsFunction: completeModule,
		RunE: func(cmd *cobra.Command, args []string) error {
			r.path, r.name = args[0], args[1]
			return r.run(cmd.Context())
		},
	}
	addInputFlag(r.cmd)
	r.cmd.Flags().StringVar(&r.id, "id", "", "the instance's `ID` (default a new one)")
	c.addJSONFlag(r.cmd)
	r.flags = c.addHostFlags(r.cmd)
	return r.cmd
}

func (r *run) run(ctx context.Context) error {
	config, err := r.check(ctx)
	if err != nil {
		return err
	}
	r.hub.create = true
	if config.Store, err = r.openStore(ctx); err != nil {
		return err
	}
	r.view = progress.New(r.stderr)
	if r.flags.logFormat == "text" {
		config.Log = slog.New(r.view.LogHandler(r.flags.level()))
	}
	if r.host, err = standby.New(ctx, config); err != nil {
		return err
	}
	defer r.host.Close()

	status, err := r.begin(ctx)
	if err != nil {
		return err
	}
	if status.Status.Ended() {
		r.stderr.Say("Instance %q ended %s, and is not run again.", r.id, terminal.Relative(status.Ended))
		return r.printResult(status)
	}
	return r.see(ctx, status)
}

// check refuses bad input while there is no store yet.
func (r *run) check(ctx context.Context) (config host.Config, err error) {
	if r.input, err = readInput(r.cmd); err != nil {
		return config, err
	}
	if err := abi.CheckName("instance id", r.id); err != nil && r.cmd.Flag("id").Changed {
		return config, badInput(err)
	}
	config, loader, err := r.configure(r.flags)
	if err != nil {
		return config, err
	}
	m, err := r.loadModule(ctx, loader, r.path)
	if err != nil {
		return config, err
	}
	r.wasm = m.wasm
	return config, m.hasOrchestrator(r.path, r.name)
}

// begin returns the instance, which it starts if it is new. For one that has
// ended it changes nothing.
func (r *run) begin(ctx context.Context) (*host.Status, error) {
	var found *host.Status
	var deployed host.Deployment
	var err error
	if r.id != "" {
		if found, err = r.host.Status(ctx, r.id); err != nil && !errors.Is(err, host.ErrNotFound) {
			return nil, err
		}
	}
	if found == nil || !found.Status.Ended() {
		if deployed, err = r.host.Deploy(ctx, r.host.Stats().App, r.wasm); err != nil {
			return nil, err
		}
	}
	if found == nil {
		id, err := r.host.Start(context.WithoutCancel(ctx), r.name, r.input, host.StartOptions{ID: r.id})
		if err == nil {
			r.id = id
			r.view.Begin("Started", r.name, id)
			return &host.Status{ID: id, Name: r.name, Status: store.Pending}, nil
		} else if !errors.Is(err, host.ErrExists) {
			return nil, err
		}
		if found, err = r.host.Status(ctx, r.id); err != nil { // Another run has just started it.
			return nil, err
		}
	}
	r.meet(found, deployed.Module)
	return found, nil
}

// meet introduces an instance that exists, and says how it is not what was asked for.
func (r *run) meet(found *host.Status, module string) {
	if found.Name != r.name {
		r.stderr.Say("Note: instance %q is of the orchestrator %q, not %q. For a new one, give another --id.", r.id, found.Name, r.name)
	} else if r.input != nil && !bytes.Equal(r.input, found.Input) {
		r.stderr.Say("Note: instance %q keeps the input that it was started with. For a new one, give another --id.", r.id)
	}
	if found.Status.Ended() {
		return
	}
	if found.Module != "" && found.Module != module {
		upgrade := r.command([]string{"upgrade", r.id, "--module", r.path}, "store", "hub")
		r.stderr.Say("Note: its activities use the new code, but its orchestrator keeps the old until:\n  %s", upgrade)
	}
	r.view.Begin("Resuming", found.Name, r.id)
}

// see sees an instance to its end, and then stops the host.
func (r *run) see(ctx context.Context, status *host.Status) error {
	grace := interruptGrace
	if r.flags.host.DrainTimeout != host.DefaultDrainTimeout || r.cmd.Flag("drain-timeout").Changed {
		grace = r.flags.host.DrainTimeout
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, r.host.Abandon) })()
	hosting, stop := context.WithCancel(ctx)
	defer stop()
	stopped := make(chan error, 1)
	go func() { stopped <- r.host.Run(hosting, r.view.Note) }()

	ended, err := r.view.Follow(ctx, r.host, status, r.unserved)
	stop()
	switch {
	case err == nil:
		if err = r.printResult(ended); ended.Status == store.Failed {
			rewind := r.command([]string{"rewind", r.id, "--module", r.path}, "store", "hub")
			r.stderr.Say("Once the cause is mended, go on from the failure:\n  %s\n  %s", rewind, r.resumeCommand())
		}
	case ctx.Err() != nil:
		r.stderr.Say("Stopped. To carry on:\n  %s", r.resumeCommand())
		err = errReported
	}

	select {
	case trouble := <-stopped:
		return cmp.Or(err, trouble)
	case <-time.After(interruptGrace + interruptGrace/2):
		r.stderr.Say("Waiting for %s to finish; Ctrl-C stops sooner.", terminal.Count(r.host.Stats().Activities, "running activity"))
		return cmp.Or(err, <-stopped)
	}
}

// unserved is called for an activity that nobody serves. An error ends the run.
func (r *run) unserved(ctx context.Context, activity string) error {
	deployments, err := r.host.Deployments(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, d := range deployments {
		names = append(names, d.Activities...)
	}
	slices.Sort(names)
	problem := fmt.Sprintf("nobody serves the activity %q; the activities are: %s", activity, nameList(slices.Compact(names)))
	if !r.host.Alone(ctx) {
		r.view.Note(problem + ". Waiting for a deploy or a worker that has it.")
		return nil
	}
	return fmt.Errorf("%s\nThe instance is kept. Add the activity, and carry on:\n  %s", problem, r.resumeCommand())
}

func (r *run) resumeCommand() string {
	var given []string
	r.cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Name != "id" && f.Name != "input" {
			given = append(given, f.Name)
		}
	})
	return r.command([]string{"run", r.path, r.name, "--id", r.id}, given...)
}

// command returns a command line with those of the named flags that this one was
// given. A store that may hold a secret is left for the user to fill in.
func (r *run) command(words []string, flags ...string) string {
	line := "rondo " + terminal.Command(words...)
	for _, name := range flags {
		f := r.cmd.Flag(name)
		values := []string{f.Value.String()}
		if list, repeats := f.Value.(pflag.SliceValue); repeats {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch address, _ := stores.Parse(value); {
			case !f.Changed:
			case name == "store" && !address.Public():
				line += " --store SAME-STORE"
			case f.NoOptDefVal == value && value != "":
				line += " --" + name
			case f.NoOptDefVal != "":
				line += " --" + name + "=" + value
			default:
				line += " " + terminal.Command("--"+name, value)
			}
		}
	}
	return line
}
