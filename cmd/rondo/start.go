package main

import (
	"github.com/spf13/cobra"

	"github.com/rondohost/rondo/abi"
	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/internal/terminal"
)

func (c *cli) startCommand() *cobra.Command {
	var opts host.StartOptions
	cmd := &cobra.Command{
		Use:   "start NAME",
		Short: "Start an orchestration, and print its id",
		Long: `Start stores a new instance of the orchestrator NAME, for a host to run. An id that
exists, finished or not, is refused and nothing changes.`,
		Example: `  rondo start checkout --id order-17 --input @order.json
  rondo start report --at "2031-05-17 09:00"
  rondo wait "$(rondo start checkout)"`,
		Args:              takes,
		ValidArgsFunction: first(c.completeOrchestrator),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := abi.CheckName("instance id", opts.ID); err != nil && (cmd.Flag("id").Changed || opts.Replace) {
				return badInputf("--id: %w", err)
			}
			input, err := readInput(cmd)
			if err != nil {
				return err
			}
			hub, err := c.client(cmd.Context(), nil)
			if err != nil {
				return err
			}
			id, err := hub.Start(cmd.Context(), args[0], input, opts)
			if err != nil {
				return err
			}
			if c.stdout.IsTerminal() {
				return c.print(instanceID{id}, terminal.Line(id)+"\n")
			}
			return c.print(instanceID{id}, id+"\n")
		},
	}
	addInputFlag(cmd)
	cmd.Flags().StringVar(&opts.ID, "id", "", "the instance's `ID` (default a new one)")
	cmd.Flags().BoolVar(&opts.Replace, "replace", false, "replace an instance with that id, if it has ended")
	cmd.Flags().Var(ahead(&opts.At), "at", "run it no earlier than this time, or this long from now")
	return c.managing(cmd)
}
