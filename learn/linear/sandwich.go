package linear

import (
	"context"
	"math"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/learn/design"
)

// A sandwich is what is needed of the covariance S⁻¹MS⁻¹, where M is the meat. It is
// made from WMWᵀ, the meat of the whitened columns, which collinearity does not touch.
type sandwich struct {
	variances []float64
	// wald tests all the coefficients but the intercept. It is NaN if their covariance is singular.
	wald float64
}

const (
	// maxRobustMagnification leaves a standard error nine digits.
	maxRobustMagnification = 1e7
	// singularShare is the least that a direction's variance can be of the greatest, and be told from rounding.
	singularShare = 1e-11
)

// sandwich takes the upper triangle of the meat, whose rounding errors may be magnified up to a limit.
func (x *solution) sandwich(ctx context.Context, f *frame, meat kernel.Rows[dd.Float], limit float64) (*sandwich, error) {
	p := x.label()
	noise := make([]float64, p) // What the rounding in each whitened column follows.
	for j := range p {
		scale := f.scale(j, meat.Row(j)[j])
		// The meat itself cannot show that it underflowed, so the size that it should have is checked.
		usual := x.scales[j] / x.c.Rows().Hi * x.residual.Hi
		if err := design.CheckRange(x.columns[j].Name+" times the residuals", scale+math.Abs(usual), x.scales[j] > 0 && x.residual.Hi > 0); err != nil {
			return nil, err
		}
		for i := j; i < p; i++ {
			w := x.whitener(i, j).Hi
			noise[i] += w * scale * w
		}
	}
	build := newSandwich[dd.Float]
	if p > 3*fewColumns && x.easy() {
		build = newSandwich[float64]
	}
	s, err := build(ctx, x, meat)
	if err != nil || f.c.Precise {
		return s, err
	}
	share := x.shares()
	for j, variance := range s.variances {
		sum := 0.0
		for i := j; i < p; i++ {
			w := share(i, j).Hi
			sum += w * noise[i] * w
		}
		if !(sum <= limit*variance) {
			return nil, ErrImprecise
		}
	}
	return s, nil
}

// shares returns how much the coefficient of whitened column i adds to that reported for column j.
func (x *solution) shares() func(i, j int) dd.Float {
	if !x.intercept {
		return x.whitener
	}
	first := x.whiten(x.toIntercept())
	return func(i, j int) dd.Float {
		if j == 0 {
			return first[i]
		}
		return x.whitener(i, j)
	}
}

func newSandwich[T kernel.Real](ctx context.Context, x *solution, meat kernel.Rows[dd.Float]) (*sandwich, error) {
	p := x.label()
	transposed := fill[T](p, func(i, j int) dd.Float { return x.whitener(j, i) })
	half, err := multiply(ctx, fill[T](p, func(i, j int) dd.Float { return *at(meat, i, j) }), transposed)
	if err != nil {
		return nil, err
	}
	white, err := multiply(ctx, transposed, half)
	if err != nil {
		return nil, err
	}
	shares := fill[T](p, x.shares())
	if half, err = multiply(ctx, white, shares); err != nil {
		return nil, err
	}
	sums := make([]T, p)
	for i := range p {
		row := half.Row(i)[:p]
		kernel.Mul(row, row, shares.Row(i))
		kernel.Add(sums, row)
	}
	s := &sandwich{variances: make([]float64, p)}
	for j, sum := range sums {
		s.variances[j] = kernel.Wide(sum).Hi
	}
	s.wald, err = wald(ctx, x, white)
	return s, err
}

// wald returns zᵀV⁻¹z, for the coefficients z of the whitened columns after the intercept,
// and their covariance V. As W is triangular, those are all zero just when the model's are.
func wald[T kernel.Real](ctx context.Context, x *solution, white kernel.Rows[T]) (statistic float64, err error) {
	p, greatest := x.label(), 0.0
	right := make([]dd.Float, p)
	x.products.Column(right, 0, p)
	z := append(x.whiten(right), dd.Float{})
	bordered := fill[dd.Float](p+1, func(i, j int) dd.Float {
		if max(i, j) == p {
			return z[min(i, j)]
		}
		return kernel.Wide(white.Row(i)[j])
	})
	for j := range p {
		greatest = max(greatest, bordered.Row(j)[j].Hi)
	}
	err = eliminate[T](ctx, bordered, p+1, func(j int, _ []dd.Float, rest dd.Float) (bool, error) {
		switch {
		case j == p:
			statistic -= rest.Hi
		case x.aliased[j] || j == 0 && x.intercept:
		case rest.Hi > singularShare*greatest:
			return true, nil
		default:
			statistic = math.NaN()
		}
		return false, nil
	})
	return statistic, err
}
