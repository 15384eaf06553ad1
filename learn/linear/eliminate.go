package linear

import (
	"context"
	"math"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
)

// A column is aliased when what the earlier ones leave of it is rounding: under
// 1e-13 of its norm. R's threshold is 1e-7, which drops real terms such as the
// square of an epoch time. Between the two, it is aliased if rounding in the
// stored columns accounts for the rest, as when it is the difference of two large
// ones, or their sum in single precision. These are those ratios, squared.
const (
	roundingShare  = 1e-26
	inheritedShare = 1e-29
	singleShare    = 1.0 / (1 << 48)
	rShare         = 1e-14
)

// eliminate solves in double-double, a column at a time in the formula's order,
// so that of collinear columns the later is aliased. It is Gaussian elimination
// on [S | I], which leaves [DLᵀ | L⁻¹] where S = LDLᵀ.
func (s *system) eliminate(ctx context.Context) (*solution, error) {
	p := len(s.columns) - 1
	x := &solution{beta: make([]dd.Float, p), aliased: make([]bool, p), inverse: make([]float64, p), exact: true}
	left, right := kernel.NewRows[dd.Float](p+1, p+1), kernel.NewRows[dd.Float](p+1, p+1)
	pivots, multiples := make([]dd.Float, p+1), make([]dd.Float, p+1)
	for j := 0; j <= p && ctx.Err() == nil; j++ {
		u, w, first := left.Row(j), right.Row(j)[:kernel.Pad(j+1)], j&^3
		copy(u, s.products.Row(j))
		left.Column(multiples[:j], 0, j)
		kernel.Div(multiples[:j], pivots)
		for i := range j {
			multiples[i] = multiples[i].Neg()
		}
		kernel.Combine(u[first:], kernel.Rows[dd.Float]{Data: left.Data[first:], Stride: left.Stride}, multiples[:j])
		kernel.Combine(w, right, multiples[:j])
		// Row w now makes the part of column j that the earlier columns leave.
		w[j] = dd.From(1)
		var inherited, single float64
		var mean dd.Float
		for i := range j + 1 {
			w[i] = w[i].Normal()
			size := math.Abs(w[i].Hi) * math.Sqrt(s.norms[i])
			if inherited, mean = inherited+size, mean.Add(w[i].Mul(s.means[i])); s.columns[i].Single {
				single += size
			}
		}
		rest := u[j].Normal()
		threshold := max(roundingShare*s.norms[j], min(inheritedShare*inherited*inherited, rShare*s.products.Row(j)[j].Hi), min(singleShare*single*single, rShare*s.norms[j]))
		switch {
		case j == p:
			x.residual, x.explained = rest.Hi, s.products.Row(p)[p].Sub(rest).Hi
			for i := range x.beta {
				x.beta[i] = w[i].Neg()
			}
		case rest.Hi <= threshold:
			// Rounded sums can be trusted here only if they are counts, or a constant's.
			x.aliased[j] = true
			x.doubtful = x.doubtful || rest.Hi < -threshold || !s.columns[j].Indicator && s.scales[j] > threshold
		default:
			pivots[j] = rest
			x.leverage += mean.Hi / rest.Hi * mean.Hi
			for i := range j + 1 {
				x.inverse[i] += w[i].Hi / rest.Hi * w[i].Hi
			}
		}
	}
	return x, ctx.Err()
}
