package subset

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// losses sets, at each block's term, about what the residual sum of squares would gain
// without it. It returns at k a bound on what it must gain without any k columns,
// or nil if an aliased column could stand in for them.
//
// Without the columns D it gains βᵀ(V_DD)⁻¹β, where V = (RᵀR)⁻¹. A diagonal matrix of the
// row sums of absolute correlations dominates V, so the gain is at least a sum over D.
func (f *factor) losses(dst []float64, work *int64) (bounds []float64) {
	triangle := f.triangle()
	n := len(triangle)
	*work += int64(n * n * (n + 2*callCost) / 3)
	store := make([]float64, (n+3)*n+1)
	beta, sums, bounds, inverse := store[:n], store[n:2*n], store[2*n:3*n+1], store[3*n+1:]
	copy(beta, f.label)
	solve(triangle, beta)
	for i := range n {
		// Row i of R⁻¹, and then its length is taken out, so that V's products are correlations.
		row := inverse[i*n:][:n]
		row[i] = 1
		for j := i; j < n; j++ {
			row[j] = (row[j] - floats.Dot(row[i:j], triangle[j].values[i:j])) / triangle[j].values[j]
		}
		unit := 1 / math.Sqrt(floats.Dot(row, row))
		floats.Scale(unit, row)
		beta[i], sums[i] = beta[i]*unit, 1+1e-6 // Room for rounding.
		for j := range i {
			correlation := math.Abs(floats.Dot(row[i:], inverse[j*n:][i:n]))
			sums[i], sums[j] = sums[i]+correlation, sums[j]+correlation
		}
	}
	j, aliased := 0, false
	for _, b := range f.blocks {
		dst[b.term] = 0
		for _, c := range b.columns {
			if aliased = aliased || !c.pivot; c.pivot {
				dst[b.term] += beta[j] * beta[j]
				bounds[1+j] = beta[j] * beta[j] / sums[j]
				j++
			}
		}
	}
	if aliased {
		return nil
	}
	slices.Sort(bounds)
	return floats.CumSum(bounds, bounds)
}
