package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator/service"
)

func coordinatorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "coordinator --state FOLDER",
		Short: "Serve jobs to a cluster of workers",
		Example: `  cofactor coordinator --state state
  cofactor coordinator --state /var/lib/cofactor --listen :7070 --gossip :7946 --secret /etc/cofactor/secret`,
	}
	m, options := addMemberFlags(command, defaultCoordinator, defaultGossip), service.Options{Execute: execute}
	command.Flags().StringVar(&options.State, "state", "", "the `FOLDER` for its journal and uploads; jobs resume from it after a restart")
	command.Flags().DurationVar(&options.Lease, "lease", 10*time.Second, "give a worker up after this much silence")
	command.Flags().DurationVar(&options.Patience, "patience", 10*time.Minute, "fail a job that has had no worker for this long")
	command.Flags().DurationVar(&options.Keep, "keep", 24*time.Hour, "keep a job's outcome for this long")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if options.State == "" {
			return usagef("a coordinator needs a folder for its journal: --state FOLDER")
		} else if min(options.Lease, options.Patience, options.Keep) < time.Second {
			return usagef("--lease, --patience and --keep must each be 1s or more")
		} else if options.Options, err = m.resolve(command); err != nil {
			return err
		}
		return service.Serve(command.Context(), options)
	}
	return command
}
