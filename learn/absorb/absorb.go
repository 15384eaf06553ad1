// Package absorb fits least squares with effects that are not reported, as fixest's
// y ~ x | f + g does with singletons kept. It projects the effects out of every
// column from the cofactor alone, and leaves the rest to package linear.
package absorb

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/learn/linear"
	"github.com/cofactor/cofactor/ring"
)

// maxCoefficients bounds levels times columns, for each of which a few numbers are kept.
const maxCoefficients = 1 << 28

// A Model is a linear one, with no intercept, whose R² counts the effects as part
// of the fit and whose F tests the columns alone. A row's residual is the linear
// model's less the Estimates of its levels.
type Model struct {
	*linear.Model
	// These measure the fit to what the effects leave of the label.
	WithinRSquared, AdjustedWithinRSquared float64
	Effects                                []Effect

	c *ring.Cofactor
}

// An Effect is an absorbed category. Only sums over all of a row's effects are
// unique: a constant can be moved from one effect's levels to another's.
type Effect struct {
	Category int
	// Levels holds the places of its levels in the cofactor.
	Levels []int
	// Row k of Shares holds the coefficients on level k of each column and then of the label.
	// What the effects leave of a column is that column, less its Centre, less its shares.
	Shares kernel.Rows[float64]
	// Estimates holds what each level adds to a prediction.
	Estimates []float64
}

// Fit regresses the label on the columns and on every level of some categories, whose
// own columns must be indicators. Its error may be [linear.ErrImprecise].
func Fit(ctx context.Context, c *ring.Cofactor, label design.Column, columns []design.Column, categories []int, threads int) (*Model, error) {
	if len(categories) == 0 {
		return nil, errors.New("there is no effect to absorb")
	}
	m := &Model{Effects: effectsOf(c, categories), c: c}
	levels := m.number()
	if len(columns) > min(design.MaxColumns, maxCoefficients/max(1, levels.total)) {
		return nil, fmt.Errorf("the model has %d columns before the |, counting each level of each category, and with %d absorbed levels the limit is %d; move a large category after the |",
			len(columns), levels.total, min(design.MaxColumns, maxCoefficients/max(1, levels.total)))
	}
	solve := project[float64]
	if c.Precise {
		solve = project[dd.Float]
	}
	p, err := solve(ctx, c, levels, slices.Concat(columns, []design.Column{label}), max(1, threads))
	if err != nil {
		return nil, err
	}
	if m.Model, err = linear.FitWithin(ctx, c, label, columns, p); err != nil {
		return nil, err
	}
	m.estimate(levels, p.shares)
	m.measure(label)
	return m, nil
}

// effectsOf returns an effect for each distinct category. A level whose rows were all deleted is in none.
func effectsOf(c *ring.Cofactor, categories []int) (effects []Effect) {
	of := make([]int, slices.Max(categories)+1) // One more than a category's place among the effects.
	for _, category := range categories {
		if of[category] == 0 {
			effects = append(effects, Effect{Category: category})
			of[category] = len(effects)
		}
	}
	for l, level := range c.Levels {
		if level.Category < len(of) && of[level.Category] > 0 && level.Sums[0].Hi > 0 {
			e := &effects[of[level.Category]-1]
			e.Levels = append(e.Levels, l)
		}
	}
	return effects
}

func (m *Model) estimate(levels *numbering, shares kernel.Rows[float64]) {
	weights := make([]float64, len(m.Coefficients)+1)
	for j, c := range m.Coefficients {
		if !c.Aliased {
			weights[j] = -c.Estimate
		}
	}
	weights[len(m.Coefficients)] = 1
	for i := range m.Effects {
		e := &m.Effects[i]
		e.Shares, e.Estimates = rows(shares, levels.spans[i]), make([]float64, len(e.Levels))
		for k := range e.Estimates {
			e.Estimates[k] = floats.Dot(weights, e.Shares.Row(k)[:len(weights)])
		}
	}
}

func (m *Model) measure(label design.Column) {
	m.WithinRSquared, m.AdjustedWithinRSquared = m.RSquared, m.AdjustedRSquared
	sum := label.Sum(m.c)
	total := design.Product(m.c, label, label).Sub(sum.Mul(sum.Div(m.c.Count()))).Hi
	if total <= 0 {
		total = math.NaN()
	}
	m.RSquared = 1 - m.RSS/total
	m.AdjustedRSquared = 1 - m.Sigma*m.Sigma*m.c.Rows().Sub(dd.From(1)).Hi/total
}
