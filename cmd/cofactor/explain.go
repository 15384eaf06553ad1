package main

import (
	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator"
	"github.com/cofactor/cofactor/report"
)

func explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain FORMULA",
		Short: "Show the plan, the join's size and the keys that do not match",
		Long: `Show the join tree, the partitioning, the join's flat and factorised sizes, and
examples of keys that do not match. It reads the tables, and takes as long as a fit.`,
		Example: `  cofactor explain 'units ~ price' --data shop --from 'sales JOIN items USING (item)'
  cofactor explain --job shop/job.yaml`,
	}
	flags := addJobFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		explanation, err := runJob(command, args, flags, coordinator.Explain)
		if err != nil {
			return err
		}
		defer say(command.ErrOrStderr(), "warning", explanation.Warnings...)
		return report.Explanation(command.OutOrStdout(), flags.format, explanation)
	}
	return command
}
