package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator"
	"github.com/cofactor/cofactor/report"
)

// matrixOutput stands in an outcome where a format would.
const matrixOutput = "matrix"

func scanCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "scan FORMULA --out FILE",
		Short: "Save the cofactor matrix of a join, or of one shard of it",
		Long: `Save the cofactor matrix of a join, from which fit --summary fits any model made of
the formula's terms. With --shard, any batch system can divide the job: scan each
shard anywhere, and merge the files.`,
		Example: `  cofactor scan --job shop/job.yaml --shard 0/2 --out 0.cof
  cofactor scan --job shop/job.yaml --shard 1/2 --out 1.cof
  cofactor merge 0.cof 1.cof --out all.cof
  cofactor fit 'units ~ price' --summary all.cof`,
	}
	j := addJobFlags(command)
	j.addFormat(command.Flags())
	j.addWeights(command.Flags())
	command.Flags().StringVar(&j.out, "out", "", "the `FILE` to write")
	command.Flags().Var(shard{&j.job.Shard, &j.job.Shards}, "shard", "scan only shard I, from 0, of N")
	command.Flags().BoolVar(&j.job.Precise, "precise", false, "sum in double-double, for models whose terms are nearly collinear")
	command.Flags().BoolVar(&j.job.Survey, "survey", false, "first read the needed CSV columns whole, so that all shards agree on their types")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := j.resolve(command, args); err != nil {
			return err
		} else if j.detach && j.out != "" {
			return usagef("with --detach, give --out to jobs wait instead")
		} else if err := checkOut(j.out); err != nil && !j.detach {
			return err
		}
		return j.run(command)
	}
	return command
}

// checkOut refuses, before any work, a path that a matrix cannot or should not be written to.
func checkOut(path string) error {
	if path == "" {
		return usagef("say where the matrix goes with --out")
	} else if !coordinator.MayReplace(path) {
		return usagef("--out: %s exists and is not a matrix; choose another name", path)
	}
	_, err := checkFile("--out", path)
	return err
}

func scan(ctx context.Context, job coordinator.Job) (*answer, error) {
	matrix, err := coordinator.Scan(ctx, job)
	if err != nil {
		return nil, err
	}
	return saved(matrix)
}

func saved(matrix *coordinator.Matrix) (outcome *answer, err error) {
	if outcome = newOutcome(nil); matrix.Census != nil {
		outcome = render(*matrix.Census, matrix.Warnings, report.Census)
	}
	outcome.Outputs[matrixOutput], err = matrix.Encode()
	return outcome, err
}
