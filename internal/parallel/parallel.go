// Package parallel runs numbered jobs side by side, and fails as they would in turn.
package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Do runs jobs 0 to n-1, at most threads at a time, and returns the error of the
// lowest-numbered job that failed. A failure cancels only the later jobs, so the
// error does not depend on timing. A panic in a job becomes its error.
func Do(ctx context.Context, n, threads int, job func(ctx context.Context, i int) error) error {
	contexts, cancels, errs := make([]context.Context, n), make([]context.CancelFunc, n), make([]error, n)
	for i := range n {
		contexts[i], cancels[i] = context.WithCancel(ctx)
	}
	var group errgroup.Group
	group.SetLimit(max(1, threads))
	for i := range n {
		group.Go(func() error {
			if errs[i] = guard(contexts[i], i, job); errs[i] != nil {
				for _, cancel := range cancels[i:] {
					cancel()
				}
			}
			cancels[i]()
			return nil
		})
	}
	_ = group.Wait() // The jobs' errors are in errs.
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func guard(ctx context.Context, i int, job func(context.Context, int) error) (err error) {
	debug.SetPanicOnFault(true)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }: // A fault in a mapped file.
			err = errors.New("a file was cut short, or its disk failed, while it was being read")
		default:
			err = fmt.Errorf("internal error, please report it: %v", cause)
		}
	}()
	if err := ctx.Err(); err != nil {
		return err
	}
	return job(ctx, i)
}
