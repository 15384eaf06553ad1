package subset

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A factor stands for a model matrix and its label: its short columns have the
// same products. Reflections change them without squaring the condition number.
// Zeros at a column's end are left off, so what is already triangular costs little.
type factor struct {
	blocks []block
	label  []float64
	// rank counts the columns that were taken out of it, and that its label is a residual from.
	rank int
}

// A block is one term's columns.
type block struct {
	term    int
	columns []column
}

type column struct {
	values []float64
	// place is among all the columns.
	place int
	// floor is the sum of squares below which what is left of it is rounding.
	floor float64
	// pivot is set if it ends on the diagonal, and unset if the columns before it determine it.
	pivot bool
}

// A mirror is Householder's reflection I − vvᵀ, of the rows from first on.
type mirror struct {
	first int
	v     []float64
}

// arrange returns the triangular factor of some blocks, in their order, and adds
// its multiplications to work. Its label ends with the norm of the residual.
func (f *factor) arrange(blocks []block, work *int64) *factor {
	height, width := len(f.label), 0
	for _, b := range blocks {
		width += len(b.columns)
	}
	g := &factor{blocks: make([]block, len(blocks)), rank: f.rank}
	columns, mirrors, rank := make([]column, 0, width), make([]mirror, 0, width), 0
	// Each column keeps its mirror behind its values.
	store := make([]float64, (width+1)*(height+1))
	*work += int64(len(store) + callCost*(width+4))
	reflect := func(values []float64) []float64 {
		x := store[:copy(store, values)]
		for _, m := range mirrors {
			if len(x) > m.first {
				x = x[:max(len(x), m.first+len(m.v))]
				part := x[m.first:][:len(m.v)]
				floats.AddScaled(part, -floats.Dot(part, m.v), m.v)
				*work += int64(2*len(part) + callCost)
			}
		}
		store = store[height+1:]
		return x
	}
	for k, b := range blocks {
		for _, c := range b.columns {
			x := reflect(c.values)
			rest := x[min(rank, len(x)):]
			square := floats.Dot(rest, rest)
			if c.pivot = square > c.floor; c.pivot && len(rest) > 1 {
				v, diagonal := x[rank+1:len(x)+1], -math.Copysign(math.Sqrt(square), rest[0])
				copy(v, rest)
				v[0] -= diagonal
				floats.Scale(1/math.Sqrt(-diagonal*v[0]), v)
				x[rank], mirrors = diagonal, append(mirrors, mirror{rank, v})
			}
			if c.pivot {
				rank++
			}
			c.values = x[:min(rank, len(x))]
			columns = append(columns, c)
		}
		g.blocks[k] = block{b.term, columns[len(columns)-len(b.columns):]}
	}
	y := reflect(f.label)
	y[rank] = math.Sqrt(floats.Dot(y[rank:], y[rank:]))
	g.label = y[:rank+1]
	return g
}

// callCost is the time that a short loop or an allocation takes, in multiplications.
const callCost = 50

// The methods below are for a factor that arrange returned.

// whole returns the fit on all of the blocks.
func (f *factor) whole() fit {
	last := len(f.label) - 1
	return fit{f.label[last] * f.label[last], f.rank + last}
}

// take regresses everything on the first block, which it removes, and returns the fit so far.
func (f *factor) take() fit {
	rank := 0
	for _, c := range f.blocks[0].columns {
		if c.pivot {
			rank++
		}
	}
	f.blocks, f.label, f.rank = f.blocks[1:], f.label[rank:], f.rank+rank
	for _, b := range f.blocks {
		for k, c := range b.columns {
			b.columns[k].values = c.values[min(rank, len(c.values)):]
		}
	}
	return fit{floats.Dot(f.label, f.label), f.rank}
}

// triangle returns the columns that are not aliased.
func (f *factor) triangle() []column {
	pivots := make([]column, 0, len(f.label))
	for _, b := range f.blocks {
		for _, c := range b.columns {
			if c.pivot {
				pivots = append(pivots, c)
			}
		}
	}
	return pivots
}

// solve overwrites x with R⁻¹x, where R is the first len(x) columns of a triangle.
func solve(triangle []column, x []float64) {
	for j := len(x) - 1; j >= 0; j-- {
		x[j] /= triangle[j].values[j]
		floats.AddScaled(x[:j], -x[j], triangle[j].values[:j])
	}
}
