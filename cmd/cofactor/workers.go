package main

import (
	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator/client"
	"github.com/cofactor/cofactor/report"
)

func workersCommand() *cobra.Command {
	var cluster clusterFlags
	var output outputFlags
	command := &cobra.Command{
		Use:     "workers",
		Short:   "List a cluster's workers",
		Example: "  cofactor workers --coordinator head:7070 --secret secret",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return cluster.connect(command, func(c *client.Client) error {
				workers, err := c.Workers(command.Context())
				if err != nil {
					return err
				}
				return report.Workers(command.OutOrStdout(), output.format, workers)
			})
		},
	}
	cluster.add(command.Flags(), defaultCoordinator)
	output.addFormat(command.Flags())
	return command
}
