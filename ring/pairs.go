package ring

import (
	"iter"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
)

// pairs is a sparse symmetric matrix, as a list in which an entry may recur.
// Millions of entries can then be added, and read back, with no look-up.
type pairs struct {
	places []uint32 // Two for each of sums, the lesser first.
	sums   []dd.Float

	// The first index.Len() entries are distinct, and at their ids.
	index *keys.Index
}

// AddPair adds x to the sum of the products of two levels' columns.
func (c *Cofactor) AddPair(a, b int, x dd.Float) {
	p, n := &c.pairs, len(c.pairs.sums)
	if n == cap(p.sums) {
		c.ReservePairs(1)
	}
	p.places, p.sums = append(p.places, uint32(min(a, b)), uint32(max(a, b))), append(p.sums, x)
}

// ReservePairs makes room for n more calls of AddPair.
func (c *Cofactor) ReservePairs(n int) {
	p, have := &c.pairs, len(c.pairs.sums)
	p.places, p.sums = memory.Extend(p.places, 2*(have+n))[:2*have], memory.Extend(p.sums, have+n)[:have]
}

// Pairs yields pairs of places in Levels, the lesser first, each with a part of
// the sum of their columns' products. A pair may come several times, or never.
func (c *Cofactor) Pairs() iter.Seq2[[2]int, dd.Float] {
	return func(yield func([2]int, dd.Float) bool) {
		for i, x := range c.pairs.sums {
			if !yield([2]int{int(c.pairs.places[2*i]), int(c.pairs.places[2*i+1])}, x) {
				return
			}
		}
	}
}

// Pair returns the sum of the products of two levels' columns: for indicators,
// the weight of the rows that have both. It is not safe for concurrent use, and
// its first call costs a look-up for every pair.
func (c *Cofactor) Pair(a, b int) dd.Float {
	c.pairs.compact()
	var id [1]int32
	if c.pairs.index.Lookup(id[:], [][]int64{{int64(min(a, b))}, {int64(max(a, b))}}); id[0] < 0 {
		return dd.Float{}
	}
	return c.pairs.sums[id[0]]
}

// tidy keeps a list that is added to again and again within a few times the
// larger of its distinct entries and the number just added.
func (p *pairs) tidy(added int) {
	if p.index != nil {
		added = max(added, p.index.Len())
	}
	if len(p.sums) > 8*added {
		p.compact()
	}
}

// compact sums the entries that recur.
func (p *pairs) compact() {
	if p.index == nil {
		p.index = keys.NewIndex(2, 0)
	}
	const stretch = 1024
	var ids []int32
	var first, second []int64
	distinct := p.index.Len()
	for from := distinct; from < len(p.sums); from += stretch {
		first, second = first[:0], second[:0]
		for i := from; i < min(from+stretch, len(p.sums)); i++ {
			first, second = append(first, int64(p.places[2*i])), append(second, int64(p.places[2*i+1]))
		}
		ids = memory.Resize(ids, len(first))
		p.index.Insert(ids, [][]int64{first, second})
		for i, id := range ids {
			if x := p.sums[from+i]; int(id) < distinct {
				p.sums[id] = p.sums[id].Add(x)
			} else {
				p.places[2*id], p.places[2*id+1], p.sums[id] = uint32(first[i]), uint32(second[i]), x
				distinct++
			}
		}
	}
	p.places, p.sums = p.places[:2*distinct], p.sums[:distinct]
}
