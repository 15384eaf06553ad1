package parallel

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func TestEachJobRunsOnceWithinTheLimit(t *testing.T) {
	var running atomic.Int32
	runs := make([]int, 100)
	err := Do(t.Context(), len(runs), 3, func(_ context.Context, i int) error {
		defer running.Add(-1)
		if runs[i]++; running.Add(1) > 3 {
			return errors.New("more than three jobs at once")
		}
		runtime.Gosched()
		return nil
	})
	if err != nil || !slices.Equal(runs, slices.Repeat([]int{1}, len(runs))) {
		t.Errorf("got %v and runs %v", err, runs)
	}
}

// Job 1 fails first, which cancels job 2, and only then does job 0 fail.
func TestTheLowestFailureWins(t *testing.T) {
	first, started, cancelled := errors.New("first"), make(chan struct{}), make(chan struct{})
	err := Do(t.Context(), 3, 3, func(ctx context.Context, i int) error {
		switch i {
		case 0:
			<-cancelled
			return errors.Join(first, ctx.Err())
		case 1:
			<-started
			return errors.New("second")
		}
		close(started)
		<-ctx.Done()
		close(cancelled)
		return ctx.Err()
	})
	if !errors.Is(err, first) || errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v alone", err, first)
	}
}

func TestPanicsAndCancellationAreErrors(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	job := func(context.Context, int) error { panic("boom") }
	if err := Do(ctx, 2, 0, job); err == nil || !strings.Contains(err.Error(), "boom") {
		t.Errorf("got %v, want the panic", err)
	}
	cancel()
	if err := Do(ctx, 2, 2, job); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want no job to run", err)
	}
}
