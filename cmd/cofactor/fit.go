package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator"
	"github.com/cofactor/cofactor/proto"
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
	j, summary := addJobFlags(command), ""
	j.addFormat(command.Flags())
	command.Flags().StringVar(&summary, "summary", "", "fit from the matrix in this `FILE`, which scan or merge wrote, and read no table")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := j.resolve(command, args); err != nil {
			return err
		} else if summary == "" {
			return j.run(command)
		}
		if command.Flags().Changed("data") || j.detach {
			return usagef("--summary reads no table, so neither --data nor --detach can go with it")
		}
		matrix, err := coordinator.ReadMatrix(summary)
		if err != nil {
			return err
		}
		outcome, err := fitted(matrix.Fit(command.Context(), j.job))
		if err != nil {
			return err
		}
		return j.show(command, outcome)
	}
	return command
}

func fit(ctx context.Context, job coordinator.Job) (*proto.Outcome, error) {
	return fitted(coordinator.Fit(ctx, job))
}

func fitted(result *coordinator.Result, err error) (*proto.Outcome, error) {
	if err != nil {
		return nil, err
	}
	return render(result, result.Warnings, report.Fit)
}
