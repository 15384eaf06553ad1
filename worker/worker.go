// Package worker runs one task: a partition of a join in, its partial out.
package worker

import (
	"context"
	"errors"

	"github.com/cofactor/cofactor/factorise"
	"github.com/cofactor/cofactor/partition"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// A Worker runs tasks on this machine's cores.
type Worker struct {
	factorise.Limits
	// Open returns the table that a plan describes.
	Open func(*proto.Source) table.Source
}

// Run computes a task's partial. It tells progress, from any goroutine, of each
// further share of the task that it has read.
func (w *Worker) Run(ctx context.Context, task *proto.Task, progress func(share float64)) (*proto.Partial, error) {
	plan, total := task.Plan, 1.0
	inputs := make([]factorise.Input, len(plan.Scans))
	for i, scan := range plan.Scans {
		source := plan.Sources[scan.Source]
		inputs[i] = partition.Share(task, i, w.Open(source))
		size := float64(source.Size) / float64(inputs[i].Split.Count)
		inputs[i].Progress = func(share float64) { progress(share * size / total) }
		total += size
	}
	cofactor, tables, err := factorise.Evaluate(ctx, plan, inputs, w.Limits)
	if stale, ok := errors.AsType[factorise.StaleError](err); ok {
		return &proto.Partial{StaleSource: &stale.Source}, nil
	} else if crowded, ok := errors.AsType[factorise.LevelsError](err); ok {
		return &proto.Partial{CrowdedCategory: new(uint32(crowded.Category))}, nil
	} else if err != nil {
		return nil, err
	}
	return &proto.Partial{Cofactor: cofactor.Encode(), Tables: tables}, nil
}
