package linear

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// A system is the normal equations. Its last column is the label.
type system struct {
	columns []design.Column
	rows    dd.Float
	// With an intercept, the products are about these means. Without, the means are zero.
	means    []dd.Float
	products kernel.Rows[dd.Float] // The upper triangle.
	// Each column's sum of squares about zero, and the one that its rounding errors follow.
	norms, scales []float64
}

// A solution of a system whose products, less the label's, are S.
type solution struct {
	beta    []dd.Float // Zero where aliased.
	aliased []bool
	inverse []float64 // The diagonal of S⁻¹.
	// leverage is mᵀS⁻¹m for the means m, on which the intercept's variance depends.
	leverage            float64
	explained, residual float64
	// doubtful is set if some column was aliased that rounding in the sums could have made so.
	doubtful bool
	// exact is set if solving added no rounding of its own.
	exact bool
}

func newSystem(c *ring.Cofactor, columns []design.Column, intercept bool) (*system, error) {
	n := len(columns)
	s := &system{columns, c.Count(), make([]dd.Float, n), kernel.NewRows[dd.Float](n, n), make([]float64, n), make([]float64, n)}
	// The products are wanted about an origin: Σ(a-α)(b-β) = Σab - β·Σa - α·Σ(b-β).
	origins, moved := make([]dd.Float, n), make([]dd.Float, n)
	for j, column := range columns {
		sum, pilot := column.Sum(c), dd.From(column.Pilot(c))
		if origins[j] = pilot.Neg(); intercept {
			origins[j] = sum.Div(s.rows)
			s.means[j] = origins[j].Add(pilot)
		}
		moved[j] = sum.Sub(origins[j].Mul(s.rows))
	}
	for i, a := range columns {
		row, sum := s.products.Row(i), a.Sum(c)
		for j := i; j < n; j++ {
			row[j] = design.Product(c, a, columns[j]).Sub(origins[j].Mul(sum)).Sub(origins[i].Mul(moved[j]))
		}
		s.norms[i] = row[i].Hi + s.rows.Hi*s.means[i].Hi*s.means[i].Hi
		s.scales[i] = max(a.Scale(c), row[i].Hi)
		// Within these bounds, products of two sums neither overflow nor lose their low halves.
		if size := s.norms[i] + s.scales[i]; !(size < 1e290) {
			return nil, fmt.Errorf("%s is too large to square; divide it by a power of ten, inside I()", a.Name)
		} else if size < 1e-270 && (size > 0 || sum.Hi != 0 || a.Pilot(c) != 0) {
			return nil, fmt.Errorf("%s is too small to square; multiply it by a power of ten, inside I()", a.Name)
		}
	}
	return s, nil
}

// An error in the sums is magnified in the answer by the ratio of a column's
// scale to what the other columns leave of it. Up to this ratio, ten digits of
// sums in doubles survive. Counts are exact, so indicators may go further.
const (
	maxMagnification          = 1e6
	maxIndicatorMagnification = 1e9
)

// trusts reports whether x would be right if its sums had been rounded to doubles.
func (s *system) trusts(x *solution) bool {
	noise := s.scales[len(x.beta)]
	for j, b := range x.beta {
		limit := float64(maxMagnification)
		if s.columns[j].Indicator && x.exact {
			limit = maxIndicatorMagnification
		}
		if magnification := s.scales[j] * x.inverse[j]; !x.aliased[j] && !(magnification > 0 && magnification <= limit) {
			return false
		}
		noise += b.Hi * b.Hi * s.scales[j]
	}
	return !x.doubtful && noise <= maxMagnification*x.residual
}

// solveQuickly solves by Cholesky's method in doubles, or returns nil if a column may be aliased.
func (s *system) solveQuickly() *solution {
	p := len(s.columns) - 1
	units := make([]float64, p)
	for j := range units {
		units[j] = 1 / math.Sqrt(s.products.Row(j)[j].Hi)
	}
	scaled, right := mat.NewSymDense(p, nil), mat.NewDense(p, 2, nil)
	for i, unit := range units {
		row := s.products.Row(i)
		for j := i; j < p; j++ {
			scaled.SetSym(i, j, row[j].Hi*unit*units[j])
		}
		right.SetRow(i, []float64{row[p].Hi * unit, s.means[i].Hi * unit})
	}
	var factor mat.Cholesky
	var solved mat.Dense
	var inverse mat.TriDense
	if !kernel.Finite(units) || !factor.Factorize(scaled) || factor.SolveTo(&solved, right) != nil || inverse.InverseTri(factor.RawU()) != nil {
		return nil
	}
	x := &solution{beta: make([]dd.Float, p), aliased: make([]bool, p), inverse: make([]float64, p)}
	for i, unit := range units {
		for j := i; j < p; j++ {
			x.inverse[i] += inverse.At(i, j) * inverse.At(i, j) * unit * unit
		}
		if x.inverse[i]*s.norms[i]*roundingShare >= 1 || s.columns[i].Single && x.inverse[i]*s.norms[i]*rShare >= 1 {
			return nil
		}
		x.beta[i] = dd.From(solved.At(i, 0) * unit)
		x.explained += solved.At(i, 0) * right.At(i, 0)
		x.leverage += solved.At(i, 1) * right.At(i, 1)
	}
	x.residual = s.products.Row(p)[p].Hi - x.explained
	return x
}
