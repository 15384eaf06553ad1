package coordinator

import (
	"context"
	"fmt"
	"math"
	"math/big"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/ring"
)

// A Test is a model's error on the rows that were held out.
type Test struct {
	Rows *big.Int
	// Bias is the mean of the label less the prediction. RSquared compares with the mean of these rows' labels.
	RMSE, Bias, RSquared float64
}

// test scores the models on the held-out rows.
func (r *run) test(ctx context.Context, t *total, result *Result) error {
	q, s, equations := t.second(result.Fits())
	residual := query.NewTerm("the prediction", s.residual(t.formula.Label, equations), false)
	q.join, q.formula, q.lookups = t.held, &query.Formula{Terms: []*query.Term{residual, t.formula.Label}}, s.lookups
	held, err := r.settle(ctx, q)
	if err != nil {
		return err
	} else if held.rows().Hi == 0 {
		return fmt.Errorf("--test holds out no row that the model can predict: %s", held.whyEmpty())
	}
	groups := map[string]*ring.Cofactor{}
	for _, g := range held.split() {
		groups[ring.Tuple(g.values)] = g.cofactor
	}
	for _, f := range result.Fits() {
		f.Test = &Test{new(big.Int), math.NaN(), math.NaN(), math.NaN()}
		if c := groups[ring.Tuple(f.Group)]; c != nil {
			variance := func(j int) dd.Float {
				mean := c.Moment(0, 1+j).Div(c.Count())
				return c.Moment(1+j, 1+j).Div(c.Count()).Sub(mean.Mul(mean))
			}
			square := max(0, variance(0).Add(c.Mean(0).Pow(2)).Hi)
			f.Test = &Test{c.Rows().Int(), math.Sqrt(square), c.Mean(0).Hi, 1 - square/variance(1).Hi}
		}
	}
	for i, table := range held.census().Tables {
		if table.Missing > 0 && table.Filtered > 0 || table.Missing > result.Tables[i].Missing {
			result.Warnings = append(result.Warnings, "held-out rows that miss a value, or have a level that was not fitted, are not scored")
			break
		}
	}
	return nil
}
