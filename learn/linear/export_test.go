package linear

import (
	"context"

	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// FitDensely is [Fit] with no block, whatever the size.
func FitDensely(ctx context.Context, c *ring.Cofactor, label design.Column, columns []design.Column, intercept bool) (*Model, error) {
	x, err := solveDensely(ctx, c, arrange(label, columns, intercept), intercept)
	if err != nil {
		return nil, err
	}
	return x.model(x.coefficients(), 0), nil
}

// FitSparsely is [Fit] with a block if there is any category, whatever the size.
func FitSparsely(ctx context.Context, c *ring.Cofactor, label design.Column, columns []design.Column, intercept bool) (*Model, error) {
	all := arrange(label, columns, intercept)
	start, end := longestTerm(all)
	if start == end {
		return Fit(ctx, c, label, columns, intercept)
	}
	b, err := newBlock(c, all, start, end, intercept)
	if err != nil {
		return nil, err
	}
	return b.fit(ctx)
}
