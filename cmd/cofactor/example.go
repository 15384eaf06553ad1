package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/examples"
)

func exampleCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "example DIR",
		Short:   "Write a small set of tables and a job file to try",
		Example: "  cofactor example shop\n  cofactor fit --job shop/job.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := os.CopyFS(args[0], examples.Shop); err != nil {
				return fmt.Errorf("%w; choose a new folder", err)
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "Wrote the example. Try:\n  cofactor fit --job %s\n", filepath.Join(args[0], "job.yaml"))
			return err
		},
	}
}
