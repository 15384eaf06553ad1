package linear

import (
	"math"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
)

// clearMargin is how many times its rounding a level's share in a relation must be, to count.
const clearMargin = 10

// aliasLevels restores the formula's order, which eliminating the block first upsets.
// A column that comes before the block, and that x found aliased, gives a relation: a
// sum of earlier columns that equals a sum of levels. Of collinear columns the later
// must go, so each relation costs the last level that is in it. It reports whether any went.
func (b *block) aliasLevels(x *solution) (changed bool) {
	var found []int
	for j, aliased := range x.aliased[:b.start] {
		if aliased && x.norms[j] > 0 {
			found = append(found, j)
		}
	}
	if found == nil {
		return false
	}
	// A relation is a column here, and noise is the norm to which it holds.
	relations, noise := kernel.NewRows[dd.Float](b.start, len(found)), make([]float64, len(found))
	for r, j := range found {
		noise[r] = math.Sqrt(x.floors[j])
		for i, w := range x.parts[j] {
			relations.Row(i)[r] = w
		}
	}
	shares := make([]dd.Float, relations.Stride)
	var row vector
	for k := len(b.levels) - 1; k >= 0 && len(noise) > 0; k-- {
		width := kernel.Pad(len(noise))
		clear(shares)
		row = b.row(k, row)
		for _, e := range row {
			if e.column < b.start {
				kernel.Combine(shares[:width], relations.From(e.column, 0), []dd.Float{e.value})
			}
		}
		best, clearest, unit := -1, float64(clearMargin), math.Sqrt(b.inverses[k].Hi)
		for r := range noise {
			if margin := math.Abs(shares[r].Hi+shares[r].Lo) * unit / noise[r]; margin > clearest {
				best, clearest = r, margin
			}
		}
		if best < 0 {
			continue
		}
		// The other relations are rid of this level by the one that it ends.
		b.inverses[k], changed = dd.Float{}, true
		pivot, lost, last := shares[best].Normal().Neg(), noise[best], len(noise)-1
		for r := range noise {
			shares[r] = shares[r].Normal().Div(pivot)
			noise[r] = math.Hypot(noise[r], shares[r].Hi*lost)
		}
		for i := range b.start {
			weights := relations.Row(i)
			if w := weights[best].Normal(); w.Hi != 0 {
				kernel.Combine(weights[:width], kernel.Rows[dd.Float]{Data: shares, Stride: len(shares)}, []dd.Float{w})
			}
			weights[best] = weights[last]
		}
		noise[best] = noise[last]
		noise = noise[:last]
	}
	return changed
}
