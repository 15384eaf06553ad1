package penalised

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// equations are (M + ridge·I)x = r, for a positive semidefinite M.
type equations struct {
	*matrix
	ridge float64
	// lower is Cholesky's factor, by rows, if it is cheap enough to have. A column
	// that the earlier ones determine is zero in it.
	lower [][]float64
}

// aliasedShare is how little of a column's square the earlier columns may leave, before it is rounding.
const aliasedShare = 1e-14

func newEquations(m *matrix, ridge float64) *equations {
	e, n := &equations{matrix: m, ridge: ridge}, len(m.diagonal)
	// Otherwise the factor costs more than some hundreds of products with the matrix.
	if n > 300 && n > 1000*len(m.values)/n/n {
		return e
	}
	e.lower = make([][]float64, n)
	full, store := make([]float64, n), make([]float64, n*(n+1)/2)
	for i := range n {
		floats.ScaleTo(full, -m.means[i], m.means)
		m.addRow(full, i, 1)
		row := store[i*(i+1)/2:][:i+1]
		for j, above := range e.lower[:i] {
			if above[j] != 0 {
				row[j] = (full[j] - floats.Dot(row[:j], above[:j])) / above[j]
			}
		}
		if rest := full[i] + ridge - floats.Dot(row, row); rest > aliasedShare*e.size(i) {
			row[i] = math.Sqrt(rest)
		}
		e.lower[i] = row
	}
	return e
}

func (e *equations) size(i int) float64 { return e.diagonal[i] + e.ridge }

// substitute solves by the factor. Where M is singular, and r has more than
// noise along its null space, x goes very far in that direction.
func (e *equations) substitute(x, r []float64, noise float64) {
	for i, row := range e.lower {
		x[i] = r[i] - floats.Dot(row[:i], x[:i])
		if row[i] != 0 {
			x[i] /= row[i]
		}
	}
	for i, row := range slices.Backward(e.lower) {
		switch {
		case row[i] != 0:
			x[i] /= row[i]
		case math.Abs(x[i]) > noise*math.Sqrt(e.size(i)):
			x[i] /= aliasedShare * e.size(i)
		default:
			x[i] = 0
		}
		floats.AddScaled(x[:i], -x[i], row[:i])
	}
}

// solve returns x. Without a factor, it leaves that share of r, or noise in each of its entries.
func (e *equations) solve(ctx context.Context, r []float64, share, noise float64) []float64 {
	if e.lower == nil {
		return e.iterate(ctx, r, share, noise, func(dst, x []float64) { floats.AddScaled(dst, e.ridge, x) })
	}
	x := make([]float64, len(r))
	e.substitute(x, r, noise)
	return x
}

// maxIterations bounds one run of conjugate gradients, which its callers repeat.
const maxIterations = 2000

// iterate solves by preconditioned conjugate gradients, with a penalty that adds
// its own product in place of the ridge's.
func (e *equations) iterate(ctx context.Context, r []float64, share, noise float64, penalty func(dst, x []float64)) []float64 {
	n := len(r)
	x, z, direction, image := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	r = slices.Clone(r)
	var first, last float64
	for k := 0; k < maxIterations && ctx.Err() == nil; k++ {
		worst := 0.0
		for i := range r {
			if z[i] = r[i] / e.size(i); z[i]*r[i] > worst {
				worst = z[i] * r[i]
			}
		}
		if e.lower != nil {
			e.substitute(z, r, math.Inf(1))
		}
		size := floats.Dot(r, z)
		if first = max(first, size); size <= share*share*first || worst <= noise*noise {
			break
		} else if k > 0 {
			floats.Scale(size/last, direction)
		}
		floats.Add(direction, z)
		e.apply(image, direction)
		penalty(image, direction)
		curvature := floats.Dot(direction, image)
		if !(curvature > 0) {
			break
		}
		floats.AddScaled(x, size/curvature, direction)
		floats.AddScaled(r, -size/curvature, image)
		last = size
	}
	return x
}
