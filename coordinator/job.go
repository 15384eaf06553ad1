// Package coordinator plans a job, hands its tasks to workers, sums their
// partials and solves. It is the front door for Go programs: see [Fit].
package coordinator

import (
	"cmp"
	"context"
	"runtime"

	"github.com/cofactor/cofactor/factorise"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/partition"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table/catalog"
	"github.com/cofactor/cofactor/worker"
)

// A Job is a formula over a join. Its fields are the command line's flags, and
// all but Formula have defaults.
type Job struct {
	Formula, From, Where string
	Data, NA             []string
	Threads              int
	// Memory is in bytes.
	Memory    int64
	Partition partition.Mode
	// Cluster runs the tasks. By default one worker does, in this process.
	Cluster Cluster
	// Progress, if set, is told the share done of the current pass over the
	// tables. Calls come from any goroutine, one at a time.
	Progress func(share float64)
}

// A Cluster is some workers.
type Cluster interface {
	// Workers returns how many tasks can run at once.
	Workers() int
	// Run runs a task as [worker.Worker.Run] does.
	Run(ctx context.Context, task *proto.Task, progress func(share float64)) (*proto.Partial, error)
}

// local is this process as a cluster. Its one worker uses every thread.
type local struct{ worker.Worker }

func (*local) Workers() int { return 1 }

// A run is a job under way.
type run struct {
	Job
	tables *tables
}

func start(job Job) (*run, error) {
	if len(job.Data) == 0 {
		job.Data = []string{"."}
	}
	files, err := catalog.New(job.Data, job.NA)
	if err != nil {
		return nil, err
	}
	job.Threads, job.Partition = cmp.Or(job.Threads, runtime.GOMAXPROCS(0)), cmp.Or(job.Partition, partition.Auto)
	if job.Memory == 0 {
		job.Memory = memory.Granted()
	}
	if job.Cluster == nil {
		job.Cluster = &local{worker.Worker{Limits: factorise.Limits{Threads: job.Threads, Memory: job.Memory}, Open: files.Open}}
	}
	r := &run{job, &tables{files, map[string]*proto.Source{}}}
	if job.From == "" {
		r.From, err = r.tables.only(job.Data)
	}
	return r, err
}
