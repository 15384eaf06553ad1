package coordinator

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/factorise"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/partition"
	"github.com/cofactor/cofactor/proto"
)

// sum plans the job, has the plan checked if check is set, and runs its tasks. If
// a table turns out not to be as it was guessed, it surveys that table and starts again.
func (r *run) sum(ctx context.Context, check func(*plan) error) (*total, error) {
	surveyed := map[string]bool{}
	for {
		p, err := r.plan()
		if err == nil && check != nil {
			err = check(p)
		}
		if err != nil {
			return nil, err
		}
		t, err := r.pass(ctx, p)
		stale, ok := errors.AsType[factorise.StaleError](err)
		if !ok {
			// Past 2⁵³, doubles no longer count exactly.
			if err == nil && (t.offCentre() || !p.Precise && t.cofactor.Count().Hi >= 1<<53) {
				return r.refine(ctx, t)
			}
			return t, err
		}
		source := p.Sources[stale.Source]
		name := r.tables.nameOf(source)
		if surveyed[name] {
			return nil, fmt.Errorf("%s changed while it was being read", source.Path)
		}
		surveyed[name] = true
		if err := r.tables.survey(source, named(p.join, source)); err != nil {
			return nil, err
		}
	}
}

// refine sums again, in double-double and about the means. A pilot taken from
// rows that the join drops can be so far out that the first mean is only a step
// towards the true one; each pass gains some thirty digits.
func (r *run) refine(ctx context.Context, t *total) (_ *total, err error) {
	for range 12 {
		scans, moved := make([]*proto.Scan, len(t.Nodes)), !t.Precise
		for i, n := range t.Nodes {
			scans[i], n.Scan = protobuf.CloneOf(t.Scans[n.Scan]), uint32(i)
			old := scans[i].Pilots
			scans[i].Pilots = nil
			for _, number := range n.Numbers {
				mean := t.cofactor.Mean(int(number)).Hi
				if math.IsNaN(mean - mean) {
					mean = 0
				}
				scans[i].Pilots = append(scans[i].Pilots, mean)
			}
			moved = moved || !slices.Equal(old, scans[i].Pilots)
		}
		if t.Scans, t.Precise = scans, true; !moved {
			break
		}
		if t, err = r.pass(ctx, t.plan); err != nil || !t.offCentre() {
			break
		}
	}
	return t, err
}

// pass runs each of the plan's tasks once, and sums the partials in a fixed order.
func (r *run) pass(ctx context.Context, p *plan) (*total, error) {
	var tasks []*proto.Task
	var inputs []*proto.Output
	if p.Partitioning == proto.Partitioning_PARTITIONING_HASH && p.cluster.Workers > 1 && p.Heavy == nil {
		results, err := r.runTasks(ctx, p, []*proto.Task{{Kind: &proto.Task_Sample{Sample: p.Plan}}})
		if err != nil {
			return nil, err
		}
		p.Heavy = results[0].Heavy
	}
	for s, scan := range p.Scans {
		runs := partition.Runs(p.Sources[scan.Source], int(p.cluster.Workers), 0)
		for i := 0; i < runs && partition.Hashed(scan); i++ {
			output := &proto.Output{Id: r.outputs, Scan: uint32(s), Run: uint32(i), Runs: uint32(runs)}
			tasks = append(tasks, &proto.Task{Kind: &proto.Task_Shuffle{Shuffle: &proto.Shuffle{Plan: p.Plan, Output: output}}})
			inputs, r.outputs = append(inputs, output), r.outputs+1
		}
	}
	for i := range p.Partitions {
		if r.Shards == 0 || int(i) == r.Shard {
			tasks = append(tasks, &proto.Task{Kind: &proto.Task_Sum{Sum: &proto.Sum{Plan: p.Plan, Partition: i, Inputs: inputs}}})
		}
	}
	results, err := r.runTasks(ctx, p, tasks)
	t := &total{plan: p}
	for i := len(inputs); err == nil && i < len(results); i++ {
		err = t.add(results[i].GetPartial())
	}
	return t, err
}

// runTasks turns a result that halts into an error.
func (r *run) runTasks(ctx context.Context, p *plan, tasks []*proto.Task) ([]*proto.Result, error) {
	results, err := r.Cluster.Run(ctx, tasks, r.Progress)
	at := slices.IndexFunc(results, Halts)
	if err != nil || at < 0 {
		return results, err
	} else if stale := results[at].StaleSource; stale != nil {
		return nil, factorise.StaleError{Source: *stale}
	}
	category := int(results[at].GetCrowdedCategory())
	term := p.allTerms()[slices.IndexFunc(p.terms, func(t design.Term) bool { return t.Categorical() && t.Index == category })]
	if term.Doubt != "" {
		return nil, misread(term.Name, term.Doubt)
	}
	return nil, fmt.Errorf("%s is a category with over %d levels in the join, which is the limit; leave it out of the formula, or group its levels", term.Name, design.MaxColumns)
}

func misread(name, doubt string) error {
	return fmt.Errorf("%s looks like numbers or dates, but is text: %s. Write numbers plainly and dates as 2024-12-31, or if that means a missing value add it to --na; if %s is a category, write C(%s)", name, doubt, name, name)
}
