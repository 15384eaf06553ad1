package main

import (
	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator"
)

func mergeCommand() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:     "merge FILE... --out FILE",
		Short:   "Sum the matrices of all the shards of a scan",
		Example: "  cofactor merge shards/*.cof --out all.cof",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) (err error) {
			shards := make([]*coordinator.Matrix, len(paths))
			err = checkOut(output.out)
			for i := 0; i < len(paths) && err == nil; i++ {
				shards[i], err = coordinator.ReadMatrix(paths[i])
			}
			if err != nil {
				return err
			}
			merged, err := coordinator.Merge(shards)
			if err != nil {
				return err
			}
			outcome, err := saved(merged)
			if err != nil {
				return err
			}
			return output.show(command, outcome)
		},
	}
	command.Flags().StringVar(&output.out, "out", "", "the `FILE` to write")
	return command
}
