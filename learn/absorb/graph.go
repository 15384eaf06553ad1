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
	const stripe = 2048
	s := &sorter[T]{graph: g, lists: make([][]edges[T], len(g.buckets)+1), open: make([]*chunk[T], len(g.buckets)+1), filled: make([]int, len(g.buckets)+1)}
	var places [stripe][2]int32
	var weights [stripe]T
	turn := -reader * stripe // The reader takes the pairs for which this is not negative.
	for pair, weight := range c.Pairs() {
		if turn >= 0 {
			places[turn], weights[turn] = [2]int32{int32(pair[0]), int32(pair[1])}, kernel.From[T](weight)
		}
		if turn++; turn == stripe {
			s.add(places[:], weights[:])
			turn -= readers * stripe
		}
	}
	s.add(places[:max(0, turn)], weights[:])
	for i, n := range s.filled {
		if n > 0 {
			s.seal(i)
		}
	}
	return s.lists
}

// chunkSize is no power of two, which would make the chunks that are being filled share places in the cache.
const chunkSize = 2000

type chunk[T kernel.Real] struct {
	rows, columns [chunkSize]int32
	weights       [chunkSize]T
}

// A sorter fills a chunk for each of its lists.
type sorter[T kernel.Real] struct {
	*graph[T]
	lists  [][]edges[T]
	open   []*chunk[T]
	filled []int
	arena  memory.Arena[chunk[T]]
}

// add takes pairs of places in the cofactor, which it spoils.
func (s *sorter[T]) add(pairs [][2]int32, weights []T) {
	all := memory.Cast[int32](pairs)
	kernel.Take(all, s.ids, all) // In one pass, the cache misses overlap.
	major, shift := int32(s.major), s.shift&31
	for k, pair := range pairs {
		a, b := min(pair[0], pair[1]), max(pair[0], pair[1])
		if a < 0 || a == b || b < major {
			continue
		}
		i, row := len(s.buckets), a-major
		if a < major {
			i, row = int(a>>shift), a&(1<<shift-1)
		}
		n := s.filled[i]
		if n == 0 {
			s.open[i] = &s.arena.Make(1)[0]
		}
		e := s.open[i]
		e.rows[n], e.columns[n], e.weights[n] = row, b-major, weights[k]
		if s.filled[i] = n + 1; n+1 == chunkSize {
			s.seal(i)
		}
	}
}

func (s *sorter[T]) seal(i int) {
	e, n := s.open[i], s.filled[i]
	s.lists[i], s.filled[i] = append(s.lists[i], edges[T]{e.rows[:n], e.columns[:n], e.weights[:n]}), 0
}

func (g *graph[T]) bucket(i int) span { return span{i << g.shift, min((i+1)<<g.shift, g.major)} }

func (g *graph[T]) minor() span { return span{g.major, g.total} }
