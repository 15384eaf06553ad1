package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/proto/link"
)

func secretCommand() *cobra.Command {
	var folder string
	command := &cobra.Command{
		Use:     "secret --out FOLDER",
		Short:   "Make a cluster's TLS certificate and gossip key",
		Long:    "Make a cluster's TLS certificate and gossip key. Whoever has them can join the\ncluster, submit jobs and read what is under its workers' roots.",
		Example: "  cofactor secret --out secret",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if folder == "" {
				return usagef("say where the secret goes with --out")
			} else if err := link.MakeSecret(folder); err != nil {
				return err
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "Wrote %s. Copy it to each machine, and give it to each command as --secret.\n", folder)
			return err
		},
	}
	command.Flags().StringVar(&folder, "out", "", "the `FOLDER` to write")
	return command
}
