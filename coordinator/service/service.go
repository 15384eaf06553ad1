// Package service is a coordinator as a process of a cluster. It keeps jobs in
// a journal, runs each as one machine would, and has workers do the tasks.
package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/cofactor/cofactor/coordinator"
	"github.com/cofactor/cofactor/coordinator/schedule"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/proto/link"
)

// Options are a coordinator's flags.
type Options struct {
	link.Options
	// State is the folder of its journal and uploads.
	State string
	// A worker is given up after a Lease of silence, a job after Patience without
	// a worker, and an outcome after Keep.
	Lease, Patience, Keep time.Duration
	// Execute runs a command, and returns what it would print.
	Execute func(ctx context.Context, command string, job coordinator.Job) *proto.Outcome
}

type service struct {
	proto.UnimplementedCoordinatorServer
	options Options
	*link.Member
	journal *journal
	ctx     context.Context // Ends when the process is to stop.
	busy    sync.WaitGroup

	attempts, ended *prometheus.CounterVec

	mu        sync.Mutex
	scheduler schedule.Scheduler
	dialled   map[string]context.CancelFunc // By name, for each member that gossip says is a worker.
	workers   map[*schedule.Worker]*attendance
	batches   map[*schedule.Batch]*batch
	jobs      map[string]*job // Those without an outcome.
}

// Serve coordinates until ctx ends. Unfinished jobs resume when it next serves on the same state.
func Serve(ctx context.Context, o Options) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &service{
		options: o, ctx: ctx, scheduler: schedule.Scheduler{Patience: o.Patience}, dialled: map[string]context.CancelFunc{},
		workers: map[*schedule.Worker]*attendance{}, batches: map[*schedule.Batch]*batch{}, jobs: map[string]*job{},
	}
	if s.Member, err = o.Open(); err != nil {
		return err
	}
	if s.journal, err = openJournal(o.State); err != nil {
		return errors.Join(err, s.Close())
	}
	defer func() {
		s.locked(stop) // No job starts after this.
		err = errors.Join(err, s.Close())
		s.busy.Wait()
		err = errors.Join(err, s.journal.db.Close())
	}()
	s.measure()
	if err := s.resume(); err != nil {
		return err
	}
	proto.RegisterCoordinatorServer(s.Server, s)
	if err := s.Serve(false, func() bool { return ctx.Err() == nil }); err != nil {
		return err
	}
	// Counting ticks, a coordinator that was paused does not find its patience spent.
	const tick = 100 * time.Millisecond
	ticks, sweeps := time.Tick(tick), time.Tick(min(time.Minute, max(tick, o.Keep)))
	for now := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-s.Pool.Changed:
			s.followGossip()
		case <-ticks:
			now += tick
			s.locked(func() { s.scheduler.Tick(now) })
		case <-sweeps:
			if err := s.journal.forget(time.Now().Add(-o.Keep)); err != nil {
				s.Log.Error("cannot forget old jobs", "cause", err)
			}
		}
	}
}

// locked calls f under the lock, and then carries out the scheduler's commands.
func (s *service) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	for _, command := range s.scheduler.Commands() {
		switch c := command.(type) {
		case schedule.Start:
			s.start(c)
		case schedule.Stop:
			if w := s.workers[c.Worker]; w != nil {
				w.Post(&proto.Order{Kind: &proto.Order_Stop{Stop: c.ID}})
			}
			delete(s.batches[c.Batch].shares, c.Task)
		case schedule.Finish:
			s.batches[c.Batch].finished <- c
			delete(s.batches, c.Batch)
		}
	}
}

func (s *service) measure() {
	metrics := promauto.With(s.Metrics)
	gauge := func(name, help string, count func() int) {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() (n float64) {
			s.locked(func() { n = float64(count()) })
			return n
		})
	}
	gauge("cofactor_workers", "Workers connected.", func() int { return len(s.workers) })
	gauge("cofactor_jobs", "Jobs running or waiting.", func() int { return len(s.jobs) })
	gauge("cofactor_unfinished_tasks", "Tasks queued or running.", func() (n int) {
		for b := range s.batches {
			n += b.Tasks - b.Done()
		}
		return n
	})
	s.attempts = metrics.NewCounterVec(prometheus.CounterOpts{Name: "cofactor_attempts_total", Help: "Attempts at tasks, by event."}, []string{"event"})
	s.ended = metrics.NewCounterVec(prometheus.CounterOpts{Name: "cofactor_jobs_total", Help: "Jobs ended, by state."}, []string{"state"})
}
