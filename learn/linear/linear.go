// Package linear fits least squares from a cofactor, with the inference of R's lm.
package linear

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// ErrImprecise means that too few digits of the answer would survive the
// rounding in the cofactor, which must be summed again in double-double.
var ErrImprecise = errors.New("the sums are not precise enough for this model")

// A Model is a fitted linear regression. What is undefined is NaN.
type Model struct {
	Coefficients []Coefficient
	// Rank counts the coefficients that are not aliased.
	Rank int
	// DFResidual is the number of rows less the rank.
	DFResidual                 *big.Int
	Sigma                      float64
	RSquared, AdjustedRSquared float64
	// F tests all terms but the intercept, which have DFModel degrees of freedom.
	F, FPValue float64
	DFModel    int
	// Perfect is set if the residuals are no more than rounding.
	Perfect bool
}

// A Coefficient is one column's estimate, with its t test.
type Coefficient struct {
	Term                                  string
	Estimate, StdError, Statistic, PValue float64
	// Aliased is set if the earlier columns determine this one, which is then left out.
	Aliased bool
}

// Fit regresses the label on the columns.
func Fit(ctx context.Context, c *ring.Cofactor, label design.Column, columns []design.Column, intercept bool) (*Model, error) {
	if len(columns) > design.MaxColumns {
		return nil, fmt.Errorf("the model has %d columns, counting each level of each category, and the limit is %d", len(columns), design.MaxColumns)
	}
	s, err := newSystem(c, append(columns[:len(columns):len(columns)], label), intercept)
	if err != nil {
		return nil, err
	}
	// Double-double costs little on a small system, and is the judge of any hard one.
	var x *solution
	if len(columns) > 100 {
		x = s.solveQuickly()
	}
	if x == nil || !s.trusts(x) {
		if x, err = s.eliminate(ctx); err != nil {
			return nil, err
		} else if !c.Precise && !s.trusts(x) {
			return nil, ErrImprecise
		}
	}
	return s.model(x, intercept), nil
}

func (s *system) model(x *solution, intercept bool) *Model {
	m, p := &Model{}, len(x.beta)
	for _, aliased := range x.aliased {
		if !aliased {
			m.DFModel++
		}
	}
	if m.Rank = m.DFModel; intercept {
		m.Rank++
	}
	freedom := s.rows.Sub(dd.From(float64(m.Rank)))
	m.DFResidual = freedom.Int()
	df, total := math.Round(freedom.Hi), s.products.Row(p)[p].Hi
	explained, residual := max(0, x.explained), max(0, x.residual)
	variance := residual / df
	if m.Perfect = residual <= 1e-30*s.norms[p]; df <= 0 {
		residual, variance, m.Perfect = 0, math.NaN(), false
	}
	m.Sigma, m.RSquared = math.Sqrt(variance), explained/(explained+residual)
	if total <= 0 {
		m.RSquared = math.NaN()
	}
	m.AdjustedRSquared = 1 - (1-m.RSquared)*(df+float64(m.DFModel))/df
	m.F = explained / float64(m.DFModel) / variance
	m.FPValue = fTail(m.F, float64(m.DFModel), df)

	add := func(term string, estimate, inverse float64, aliased bool) {
		if aliased {
			estimate, inverse = math.NaN(), math.NaN()
		}
		spread := math.Sqrt(variance) * math.Sqrt(inverse)
		m.Coefficients = append(m.Coefficients, Coefficient{term, estimate + 0, spread, estimate / spread, tTails(estimate/spread, df), aliased})
	}
	if intercept {
		estimate := s.means[p]
		for j, b := range x.beta {
			estimate = estimate.Sub(b.Mul(s.means[j]))
		}
		add("(Intercept)", estimate.Hi, 1/s.rows.Hi+x.leverage, false)
	}
	for j, b := range x.beta {
		add(s.columns[j].Name, b.Hi, x.inverse[j], x.aliased[j])
	}
	return m
}
