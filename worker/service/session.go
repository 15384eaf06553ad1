package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cofactor/cofactor/internal/parallel"
	"github.com/cofactor/cofactor/internal/scratch"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/proto/link"
)

// A session is one coordinator's use of the worker. What it began ends with it.
type session struct {
	*service
	*link.Conversation
	ctx      context.Context
	greeting *proto.Greeting
	jobs     map[string]*job // Changed only by obey and after it, under the service's lock.
	attempts sync.Map        // The function that cancels each.
}

func (c *session) obey(order *proto.Order) error {
	switch kind := order.Kind.(type) {
	case *proto.Order_Greeting:
		c.greeting = kind.Greeting
		c.SetLease(c.lease())
		c.Log.Info("coordinator found", "address", c.greeting.Address)
	case *proto.Order_Start:
		c.start(kind.Start)
	case *proto.Order_Stop:
		if cancel, ok := c.attempts.Load(kind.Stop); ok {
			cancel.(context.CancelFunc)()
		}
	case *proto.Order_Release:
		c.release(kind.Release)
	}
	return nil
}

func (c *session) lease() time.Duration {
	return max(100*time.Millisecond, time.Duration(c.greeting.GetLeaseNanos()))
}

func (c *session) start(a *proto.Assignment) {
	j := c.jobs[a.Job]
	if j == nil {
		j = c.newJob(a.Job)
		c.mu.Lock()
		c.jobs[a.Job] = j
		c.mu.Unlock()
	}
	ctx, cancel := context.WithCancel(j.ctx)
	c.attempts.Store(a.Attempt, cancel)
	c.running.Add(1)
	j.tasks.Go(func() {
		defer c.running.Add(-1)
		defer c.attempts.Delete(a.Attempt)
		defer cancel()
		var result *proto.Result
		err := parallel.Do(ctx, 1, 1, func(ctx context.Context, _ int) (err error) { // For its guard against panics.
			result, err = j.Run(ctx, a.Task, c.progress(a.Attempt))
			return err
		})
		report, outcome := &proto.Report{Attempt: a.Attempt, Kind: &proto.Report_Result{Result: result}}, "done"
		if full, ok := errors.AsType[scratch.Error](err); ok {
			err = loss{fmt.Errorf("worker %s %w", c.Name, full), c.Address}
		}
		if lost, ok := errors.AsType[loss](err); ctx.Err() != nil {
			report.Kind, outcome = nil, "stopped"
		} else if ok {
			report.Kind, outcome = &proto.Report_Loss{Loss: &proto.Loss{Cause: []byte(lost.Error()), Culprit: lost.culprit}}, "lost"
		} else if err != nil {
			report.Kind, outcome = &proto.Report_Failure{Failure: []byte(err.Error())}, "failed"
		}
		c.Log.Debug("task ended", "job", a.Job, "attempt", a.Attempt, "outcome", outcome)
		c.tasks.WithLabelValues(outcome).Inc()
		c.Post(report)
	})
}

// progress reports on an attempt a few times a second.
func (c *session) progress(attempt uint64) func(share float64) {
	var mu sync.Mutex
	done, told := 0.0, time.Now()
	return func(share float64) {
		mu.Lock()
		defer mu.Unlock()
		if done += share; time.Since(told) > 250*time.Millisecond {
			told = time.Now()
			c.Post(&proto.Report{Attempt: attempt, Kind: &proto.Report_Progress{Progress: done}})
		}
	}
}

// release ends a job's tasks, and frees its disk and memory.
func (c *session) release(id string) {
	j := c.jobs[id]
	if j == nil {
		return
	}
	c.mu.Lock()
	delete(c.jobs, id)
	c.mu.Unlock()
	go func() {
		if err := j.close(); err != nil {
			c.Log.Warn("cannot clean up after a job", "job", id, "cause", err)
		}
		c.tidy.Reset(2 * time.Second)
	}()
}
