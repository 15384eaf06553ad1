package coordinator

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cofactor/cofactor/factorise"
	"github.com/cofactor/cofactor/internal/parallel"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/ring"
)

// A total is the sum of a plan's partials.
type total struct {
	*plan
	cofactor *ring.Cofactor
	censuses []*proto.Census // Of each node.
}

// sum runs the job's tasks. If a table turns out not to be as it was guessed, it
// surveys that table and starts again.
func (r *run) sum(ctx context.Context, check func(*plan) error) (*total, error) {
	surveyed := map[string]bool{}
	for {
		p, err := r.plan(ctx)
		if err == nil {
			err = check(p)
		}
		if err != nil {
			return nil, err
		}
		t, err := r.pass(ctx, p)
		stale, ok := errors.AsType[factorise.StaleError](err)
		if !ok {
			if err == nil && !p.Precise && t.cofactor.Count().Hi >= 1<<53 { // Doubles no longer count exactly.
				return r.refine(ctx, t)
			}
			return t, err
		}
		source := p.Sources[stale.Source]
		if surveyed[source.Path] {
			return nil, fmt.Errorf("%s changed while it was being read", source.Path)
		}
		surveyed[source.Path] = true
		if err := r.tables.survey(ctx, source, named(p.join, source), r.Threads); err != nil {
			return nil, err
		}
	}
}

// refine sums again, in double-double and about the means.
func (r *run) refine(ctx context.Context, t *total) (*total, error) {
	t.Precise = true
	for _, n := range t.Nodes {
		scan := t.Scans[n.Scan]
		scan.Pilots = nil
		for _, number := range n.Numbers {
			scan.Pilots = append(scan.Pilots, t.cofactor.Mean(int(number)).Hi)
		}
	}
	return r.pass(ctx, t.plan)
}

// pass runs each task once, and sums the partials in a fixed order.
func (r *run) pass(ctx context.Context, p *plan) (*total, error) {
	var mu sync.Mutex
	done := 0.0
	progress := func(share float64) {
		if r.Progress != nil {
			mu.Lock()
			defer mu.Unlock()
			done += share / float64(p.Partitions)
			r.Progress(done)
		}
	}
	partials := make([]*proto.Partial, p.Partitions)
	err := parallel.Do(ctx, len(partials), r.Cluster.Workers(), func(ctx context.Context, i int) (err error) {
		switch partials[i], err = r.Cluster.Run(ctx, &proto.Task{Plan: p.Plan, Partition: uint32(i)}, progress); {
		case err != nil:
			return err
		case partials[i].StaleSource != nil:
			return factorise.StaleError{Source: *partials[i].StaleSource}
		case partials[i].CrowdedCategory != nil:
			return p.crowded(int(*partials[i].CrowdedCategory))
		}
		return nil
	})
	t := &total{plan: p}
	for i := 0; err == nil && i < len(partials); i++ {
		err = t.add(partials[i])
	}
	return t, err
}

func (p *plan) crowded(category int) error {
	term := p.categories[category]
	if term.Doubt != "" {
		return misread(term.Name, term.Doubt)
	}
	return fmt.Errorf("%s is a category with over %d levels in the join, which is the limit; leave it out of the formula, or group its levels", term.Name, design.MaxColumns)
}

func misread(name, doubt string) error {
	return fmt.Errorf("%s looks like numbers or dates, but is text: %s. If that means a missing value, add it to --na; if %s is a category, write C(%s)", name, doubt, name, name)
}

func (t *total) add(partial *proto.Partial) error {
	cofactor, err := ring.Decode(partial.Cofactor, len(t.Numbers), len(t.Categories))
	if err != nil {
		return err
	} else if t.cofactor == nil {
		t.cofactor, t.censuses = cofactor, partial.Tables
		for _, census := range t.censuses {
			t.dropLocalExamples(census)
		}
		return nil
	}
	t.cofactor.Add(cofactor)
	for i, part := range partial.Tables {
		census := t.censuses[i]
		if !census.Replicated {
			factorise.AddCensus(census, part)
			continue
		}
		for b, marks := range part.UsedRows {
			census.UsedRows[b] |= marks
		}
		census.Used = int64(bitutil.CountSetBits(census.UsedRows, 0, 8*len(census.UsedRows)))
	}
	return nil
}

// dropLocalExamples forgets a replicated table's unmatched keys: another
// partition may have matched them.
func (t *total) dropLocalExamples(census *proto.Census) {
	if census.Replicated {
		census.Unmatched = nil
	}
}
