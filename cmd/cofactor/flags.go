package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator"
	"github.com/cofactor/cofactor/partition"
	"github.com/cofactor/cofactor/report"
)

// jobFlags are the flags of every command that reads tables.
type jobFlags struct {
	job    coordinator.Job
	format report.Format
	file   string
}

func addJobFlags(command *cobra.Command) *jobFlags {
	j, flags := &jobFlags{format: report.Text, job: coordinator.Job{Partition: partition.Auto}}, command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&j.job.Data, "data", nil, "a folder of tables, a CSV or Parquet file, or NAME=FILE; repeat the flag for more `SOURCE`s (default .)")
	flags.StringVar(&j.job.From, "from", "", "the `JOIN`, as a SQL FROM clause; needless with one table")
	flags.StringVar(&j.job.Where, "where", "", "a SQL `CONDITION` on the rows")
	flags.Var(choice(&j.format, report.Text, report.JSON, report.CSV), "format", "how to write the result")
	flags.Var((*words)(&j.job.NA), "na", "the spellings of a missing value in CSV, between commas (default NA,NaN,NULL,\\N)")
	flags.IntVar(&j.job.Threads, "threads", 0, "use `N` threads (default: every core)")
	flags.Var((*size)(&j.job.Memory), "memory", "the memory to plan for, such as 8GB (default: what the machine or container grants)")
	flags.Var(choice(&j.job.Partition, partition.Auto, partition.Hash, partition.Split), "partition", "how to divide the job")
	flags.StringVar(&j.file, "job", "", "a YAML `FILE` whose keys are these flags, and formula; flags win")
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return fmt.Errorf("expected one formula but got %d arguments; put quotes around the formula, and around each flag's value", len(args))
		}
		return nil
	}
	return j
}

// resolve completes the job from the job file and the arguments.
func (j *jobFlags) resolve(command *cobra.Command, args []string) (err error) {
	if j.file != "" {
		if j.job.Formula, err = readJobFile(j.file, command.Flags()); err != nil {
			return err
		}
	}
	if len(args) > 0 {
		j.job.Formula = args[0]
	}
	if strings.TrimSpace(j.job.Formula) == "" {
		return usagef("%s needs a formula, such as 'y ~ a + b'", command.Name())
	} else if j.job.Threads < 0 || j.job.Threads > 4096 {
		return usagef("--threads must be from 1 to 4096")
	}
	if j.job.Threads > 0 {
		runtime.GOMAXPROCS(min(j.job.Threads, runtime.NumCPU()))
	}
	if j.job.Memory > 0 {
		debug.SetMemoryLimit(j.job.Memory)
	}
	return nil
}

// runJob runs the job that a command line gives, with a progress bar.
func runJob[R any](command *cobra.Command, args []string, j *jobFlags, do func(context.Context, coordinator.Job) (*R, error)) (*R, error) {
	if err := j.resolve(command, args); err != nil {
		return nil, err
	}
	var hide func()
	j.job.Progress, hide = showProgress(command.ErrOrStderr())
	defer hide()
	return do(command.Context(), j.job)
}

// oneOf is a flag that takes one of a few words.
type oneOf[S ~string] struct {
	value   *S
	choices []string
}

func choice[S ~string](value *S, choices ...S) *oneOf[S] {
	o := &oneOf[S]{value: value}
	for _, c := range choices {
		o.choices = append(o.choices, string(c))
	}
	return o
}

func (o *oneOf[S]) String() string { return string(*o.value) }
func (o *oneOf[S]) Type() string   { return strings.Join(o.choices, "|") }

func (o *oneOf[S]) Set(word string) error {
	if !slices.Contains(o.choices, word) {
		return fmt.Errorf("it must be one of %s", strings.Join(o.choices, ", "))
	}
	*o.value = S(word)
	return nil
}

// words is a flag that takes a list, in which a word may be empty.
type words []string

func (w *words) String() string { return strings.Join(*w, ",") }
func (w *words) Type() string   { return "WORDS" }

func (w *words) Set(list string) error {
	*w = append(*w, strings.Split(list, ",")...)
	return nil
}

// size is a flag that takes a number of bytes.
type size int64

func (s *size) String() string { return fmt.Sprint(int64(*s)) }
func (s *size) Type() string   { return "SIZE" }

func (s *size) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < 1e6 || n > 1<<60 {
		return fmt.Errorf("it must be a size of 1MB or more, such as 500MB or 8GiB")
	}
	*s = size(n)
	return nil
}
