package linear

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/internal/parallel"
)

// A crossing holds the sums of products of very many levels with a frame's columns.
type crossing struct {
	*frame
	places []int // Of the levels in the cofactor; -1 for one that no row has.
	whole  []int // The columns that are not sparse, which every level meets.
	// The sparse columns that level k meets are at starts[k]:starts[k+1], perhaps more than once.
	starts  []int
	entries vector
}

func (f *frame) cross(places []int) *crossing {
	x := &crossing{frame: f, places: places, starts: make([]int, len(places)+2)}
	for j, a := range f.columns {
		if !a.Sparse() {
			x.whole = append(x.whole, j)
		}
	}
	if f.first == nil {
		return x
	}
	ranks := invert(places, len(f.c.Levels))
	f.pairs(func(level, _ int, _ dd.Float) {
		if k := ranks[level]; k >= 0 {
			x.starts[k+2]++
		}
	})
	for k := range places {
		x.starts[k+2] += x.starts[k+1]
	}
	x.entries = memory.Make[entry](x.starts[len(places)+1])
	f.pairs(func(level, j int, sum dd.Float) {
		if k := ranks[level]; k >= 0 {
			x.entries[x.starts[k+1]] = entry{j, sum}
			x.starts[k+1]++
		}
	})
	return x
}

// invert returns, for each of n places, where it is in the list, or -1.
func invert(places []int, n int) []int32 {
	ranks := memory.Make[int32](n)
	kernel.Fill(ranks, -1)
	for k, place := range places {
		if place >= 0 {
			ranks[place] = int32(k)
		}
	}
	return ranks
}

// row returns the sums of level k, in v if they fit.
func (x *crossing) row(k int, v vector) vector {
	if v = v[:0]; x.places[k] < 0 {
		return v
	}
	sums := x.c.Levels[x.places[k]].Sums
	for _, j := range x.whole {
		v = append(v, entry{j, sums[1+x.columns[j].Index].Add(x.shifts[j].Mul(sums[0]))})
	}
	if x.starts[k] == x.starts[k+1] {
		return v
	}
	v = append(v, x.entries[x.starts[k]:x.starts[k+1]]...)
	slices.SortFunc(v, func(a, b entry) int { return cmp.Compare(a.column, b.column) })
	distinct := v[:1]
	for _, e := range v[1:] {
		if last := &distinct[len(distinct)-1]; last.column == e.column {
			last.value = last.value.Add(e.value)
		} else {
			distinct = append(distinct, e)
		}
	}
	return distinct
}

// each calls do with the sums of every level, which are divided in order among some threads.
func (x *crossing) each(ctx context.Context, threads int, do func(thread, k int, row vector)) error {
	return parallel.Do(ctx, threads, threads, func(ctx context.Context, thread int) error {
		var row vector
		for k := thread * len(x.places) / threads; k < (thread+1)*len(x.places)/threads; k++ {
			if k%256 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			row = x.row(k, row)
			do(thread, k, row)
		}
		return nil
	})
}

// addSquares adds, to the upper triangle of m, a weight times each level's row's product with itself.
func (x *crossing) addSquares(ctx context.Context, m kernel.Rows[dd.Float], weight func(k int) dd.Float) error {
	// Each thread sums into a matrix of its own, and together they may take this many entries.
	const room = 1 << 25
	sums := make([]*squares, max(1, min(runtime.GOMAXPROCS(0), room/len(m.Data))))
	for thread := range sums {
		sums[thread] = &squares{sparse: square[dd.Float](m.Stride)}
	}
	err := x.each(ctx, len(sums), func(thread, k int, row vector) { sums[thread].add(row, weight(k)) })
	for _, sum := range sums {
		sum.addTo(m)
	}
	return err
}
