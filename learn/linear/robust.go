package linear

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// Clusters names the groups of rows within which errors may be related.
type Clusters struct {
	// Category is theirs in the cofactor of scores.
	Category int
	// Count includes those that the cofactor lacks, their scores being zero.
	Count int
	// Nested counts the absorbed parameters that the clusters account for, and
	// that the correction for small samples therefore leaves out.
	Nested int
}

// CheckRobust returns an error if the model is too large for robust errors.
func (m *Model) CheckRobust() error {
	if n := len(m.Coefficients); n > design.MaxColumns+1 {
		return fmt.Errorf("the model has %d coefficients, and robust errors are limited to %d; absorb the largest category, as in y ~ x | g", n, design.MaxColumns)
	}
	return nil
}

// UseHC1 changes to errors that allow each row its own variance, from a cofactor of
// the same rows with weight (w·e)², for residuals e. Columns are the model's in that
// cofactor. After an error, which may be [ErrImprecise], the model is as it was.
func (m *Model) UseHC1(ctx context.Context, squares *ring.Cofactor, columns []design.Column) error {
	x, f, err := m.beside(ctx, squares, columns)
	if err != nil {
		return err
	}
	rows, df := x.c.Rows().Hi, m.freedom()
	s, err := x.sandwich(ctx, f, f.products(), maxRobustMagnification)
	if err != nil {
		return err
	}
	m.Covariance, m.Clusters = HC1, 0
	m.adopt(s, rows/df, df)
	return nil
}

// UseClusters is like [Model.UseHC1], but allows any covariance within a cluster. The
// cofactor has weight w·e, and only the sums and pairs of the clusters' levels are read.
func (m *Model) UseClusters(ctx context.Context, scores *ring.Cofactor, columns []design.Column, clusters Clusters) error {
	if clusters.Count < 2 {
		return errors.New("every row is in one cluster, and clustered errors need two or more")
	}
	x, f, err := m.beside(ctx, scores, columns)
	if err != nil {
		return err
	}
	places := make([]int, 0, clusters.Count)
	for l, level := range scores.Levels {
		if level.Category == clusters.Category {
			places = append(places, l)
		}
	}
	meat := square[dd.Float](len(f.columns))
	if err := f.cross(places).addSquares(ctx, meat, func(int) dd.Float { return dd.From(1) }); err != nil {
		return err
	}
	// The scores were rounded before they were squared, so twice as many digits may cancel.
	s, err := x.sandwich(ctx, f, meat, maxRobustMagnification*maxRobustMagnification)
	if err != nil {
		return err
	}
	if clusters.Count <= m.DFModel { // The scores sum to zero, so their rank is less than their number.
		s.wald = math.NaN()
	}
	rows, g := x.c.Rows().Hi, float64(clusters.Count)
	m.Covariance, m.Clusters = Clustered, clusters.Count
	m.adopt(s, g/(g-1)*(rows-1)/(m.freedom()+float64(clusters.Nested)), g-1)
	return nil
}

func (m *Model) freedom() float64 {
	df, _ := m.DFResidual.Float64()
	return df
}

// beside returns the solution for all the model's columns, and those columns in a second cofactor.
func (m *Model) beside(ctx context.Context, second *ring.Cofactor, columns []design.Column) (x *solution, f *frame, err error) {
	if err := m.CheckRobust(); err != nil {
		return nil, nil, err
	}
	if x = m.solved; m.block != nil {
		if x, err = m.block.solveWhole(ctx); err != nil {
			return nil, nil, err
		}
	}
	if x.intercept {
		columns = slices.Concat([]design.Column{one}, columns)
	}
	if len(columns) != x.label() {
		return nil, nil, fmt.Errorf("the model has %d columns, and its second pass %d", x.label(), len(columns))
	}
	return x, newFrame(second, columns, x.origins), nil
}

// adopt takes the errors of a sandwich, whose covariance is to be multiplied by a correction.
func (m *Model) adopt(s *sandwich, correction, df float64) {
	if m.freedom() <= 0 {
		correction = math.NaN()
	}
	for j, variance := range s.variances {
		m.Coefficients[j].StdError = math.Sqrt(correction * max(0, variance))
	}
	m.test(s.wald/correction/float64(m.DFModel), df)
}
