package penalised

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A matrix is A − uuᵀ, where A is sparse and symmetric. Centring would fill in
// the products of levels, so their means are kept apart, in u.
type matrix struct {
	diagonal, means []float64
	// Row i of A, less its diagonal, is from starts[i] to starts[i+1]. A place may recur in it.
	starts []int
	places []int32
	values []float64
}

// newMatrix takes each entry off the diagonal from one side only, and goes through them twice.
func newMatrix(diagonal, means []float64, entries iter.Seq2[[2]int, float64]) *matrix {
	n := len(diagonal)
	m := &matrix{diagonal: diagonal, means: means, starts: make([]int, n+1)}
	for at := range entries {
		m.starts[at[0]+1]++
		m.starts[at[1]+1]++
	}
	for i := range n {
		m.starts[i+1] += m.starts[i]
	}
	m.places, m.values = make([]int32, m.starts[n]), make([]float64, m.starts[n])
	next := slices.Clone(m.starts)
	for at, x := range entries {
		for side, i := range at {
			m.places[next[i]], m.values[next[i]] = int32(at[1-side]), x
			next[i]++
		}
	}
	return m
}

func (m *matrix) row(i int) ([]int32, []float64) {
	return m.places[m.starts[i]:m.starts[i+1]], m.values[m.starts[i]:m.starts[i+1]]
}

// square returns entry i of the diagonal of A − uuᵀ.
func (m *matrix) square(i int) float64 { return m.diagonal[i] - m.means[i]*m.means[i] }

// addRow adds x times row i of A to dst.
func (m *matrix) addRow(dst []float64, i int, x float64) {
	dst[i] += x * m.diagonal[i]
	places, values := m.row(i)
	for k, j := range places {
		dst[j] += x * values[k]
	}
}

// apply sets dst to the matrix times x.
func (m *matrix) apply(dst, x []float64) {
	floats.ScaleTo(dst, -floats.Dot(m.means, x), m.means)
	for i, x := range x {
		if x != 0 {
			m.addRow(dst, i, x)
		}
	}
}

// part returns the given rows and columns, which ascend.
func (m *matrix) part(keep []int) *matrix {
	if len(keep) == len(m.diagonal) {
		return m
	}
	moved, size := slices.Repeat([]int32{-1}, len(m.diagonal)), 0
	for k, i := range keep {
		moved[i], size = int32(k), size+m.starts[i+1]-m.starts[i]
	}
	part := &matrix{gather(m.diagonal, keep), gather(m.means, keep), make([]int, len(keep)+1), make([]int32, 0, size), make([]float64, 0, size)}
	for k, i := range keep {
		places, values := m.row(i)
		for e, j := range places {
			if moved[j] >= 0 {
				part.places, part.values = append(part.places, moved[j]), append(part.values, values[e])
			}
		}
		part.starts[k+1] = len(part.places)
	}
	return part
}

func gather(x []float64, places []int) []float64 {
	taken := make([]float64, len(places))
	for k, i := range places {
		taken[k] = x[i]
	}
	return taken
}

func scatter(dst []float64, places []int, x []float64) {
	for k, i := range places {
		dst[i] = x[k]
	}
}
