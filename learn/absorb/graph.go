package absorb

import (
	"context"
	"math/bits"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/internal/parallel"
	"github.com/cofactor/cofactor/ring"
)

// A graph is the effects' own normal matrix. With the major levels first, it is
//
//	⎡D  B⎤
//	⎣Bᵀ A⎦
//
// where D is diagonal. Its entries are the weights of the rows that levels share.
type graph[T kernel.Real] struct {
	*numbering
	diagonal []T
	// buckets holds B, by runs of 1<<shift major levels: few enough for their rows
	// to stay in cache, so that a bucket's edges need no sorting.
	buckets [][]edges[T]
	shift   int
	// links holds one triangle of A, without its diagonal.
	links []edges[T]
}

// edges are entries of a sparse matrix, in which one may recur. A row is counted
// from the start of its bucket, and a minor level from the first of those.
type edges[T kernel.Real] struct {
	rows, columns []int32
	weights       []T
}

func newGraph[T kernel.Real](ctx context.Context, c *ring.Cofactor, levels *numbering, threads int) (*graph[T], error) {
	const maxShift, minBuckets, maxReaders = 12, 64, 4
	g := &graph[T]{numbering: levels, diagonal: memory.Make[T](levels.total), shift: min(maxShift, bits.Len(uint(levels.major/minBuckets/2)))}
	g.buckets = make([][]edges[T], (g.major+1<<g.shift-1)>>g.shift)
	read := make([][][]edges[T], min(threads, maxReaders))
	err := parallel.Do(ctx, len(read), len(read), func(_ context.Context, reader int) error {
		for l := reader * len(g.ids) / len(read); l < (reader+1)*len(g.ids)/len(read); l++ {
			if id := g.ids[l]; id >= 0 {
				g.diagonal[id] = kernel.From[T](c.Levels[l].Sums[0])
			}
		}
		if g.total > g.major {
			read[reader] = g.read(c, reader, len(read))
		}
		return nil
	})
	for _, lists := range read {
		for i, list := range lists {
			if i < len(g.buckets) {
				g.buckets[i] = append(g.buckets[i], list...)
			} else {
				g.links = append(g.links, list...)
			}
		}
	}
	return g, err
}

// read sorts one reader's share of the pairs into a list for each bucket, and a last for the links.
func (g *graph[T]) read(c *ring.Cofactor, reader, readers int) [][]edges[T] {
	const stripe, size = 1 << 14, 1008 // A power of two would make the chunks share places in the cache.
	type chunk struct {
		rows, columns [size]int32
		weights       [size]T
	}
	var arena memory.Arena[chunk]
	lists := make([][]edges[T], len(g.buckets)+1)
	open, filled := make([]*chunk, len(lists)), make([]int, len(lists))
	seal := func(i int) {
		e, n := open[i], filled[i]
		lists[i], filled[i] = append(lists[i], edges[T]{e.rows[:n], e.columns[:n], e.weights[:n]}), 0
	}
	ids, major, shift := g.ids, int32(g.major), g.shift&31
	turn := -reader*stripe - 1 // The reader takes the pairs for which this is in [0, stripe).
	for pair, weight := range c.Pairs() {
		if turn++; turn == stripe {
			turn -= readers * stripe
		}
		if turn < 0 {
			continue
		}
		a, b := ids[pair[0]], ids[pair[1]]
		if a, b = min(a, b), max(a, b); a < 0 || a == b || b < major {
			continue
		}
		i, row := len(lists)-1, a-major
		if a < major {
			i, row = int(a>>shift), a&(1<<shift-1)
		}
		n := filled[i]
		if n == 0 {
			open[i] = &arena.Make(1)[0]
		}
		e := open[i]
		e.rows[n], e.columns[n], e.weights[n] = row, b-major, kernel.From[T](weight)
		if filled[i]++; n+1 == size {
			seal(i)
		}
	}
	for i, n := range filled {
		if n > 0 {
			seal(i)
		}
	}
	return lists
}

func (g *graph[T]) bucket(i int) span { return span{i << g.shift, min((i+1)<<g.shift, g.major)} }

func (g *graph[T]) minor() span { return span{g.major, g.total} }
