package main

import (
	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator"
	"github.com/cofactor/cofactor/report"
)

func fitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fit FORMULA",
		Short: "Fit a linear regression over a join",
		Long: `Fit a linear regression over a join, with the answers of R's lm on the flat join.

The formula is R's: y ~ a + b, with . for every other column, - a, 0 + for no
intercept, C(a) for a category, poly(a, 3), log(a) and I(a / b). Text is categorical.`,
		Example: `  cofactor fit 'price ~ area + C(rooms)' --data houses.csv
  cofactor fit 'units ~ price + region' --data shop \
      --from 'sales JOIN items USING (item) JOIN stores USING (store)' \
      --where "day >= '2024-03-01'" --format json
  cofactor fit --job shop/job.yaml`,
	}
	flags := addJobFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		result, err := runJob(command, args, flags, coordinator.Fit)
		if err != nil {
			return err
		}
		defer say(command.ErrOrStderr(), "warning", result.Warnings...)
		return report.Fit(command.OutOrStdout(), flags.format, result)
	}
	return command
}
