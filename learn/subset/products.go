package subset

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// products is the lower triangle of the sums of products of the intercept, the
// columns and the label. The intercept's column is zero in a model without one.
type products [][]dd.Float

// newProducts takes the label as the last column.
func newProducts(c *ring.Cofactor, columns []design.Column, intercept bool) products {
	p := products{make([]dd.Float, 1)}
	for i, a := range columns {
		row := make([]dd.Float, i+2)
		for j, b := range columns[:i+1] {
			if intercept { // It takes up the pilots.
				p[0][0], row[0], row[1+j] = c.Count(), a.Sum(c), design.Product(c, a, b)
			} else {
				row[1+j] = design.Variation(c, a, b, false)
			}
		}
		p = append(p, row)
	}
	return p
}

// aliasedShare is the share of a column's sum of squares that reflections in doubles cannot tell from none.
const aliasedShare = 1e-18

// factor is Cholesky's, made in double-double and then rounded. A column is aliased
// if the earlier ones leave no more of it than its noise. Its blocks are the
// intercept's, which is term -1, and then each term's.
func (p products) factor(ctx context.Context, columns []design.Column, terms int, noise []float64) *factor {
	f := &factor{blocks: make([]block, 1+terms)}
	for t := range f.blocks {
		f.blocks[t].term = t - 1
	}
	var kept []int
	var lower [][]dd.Float // Of LDLᵀ, with D on its diagonal.
	for j := 0; j < len(p) && ctx.Err() == nil; j++ {
		scaled, row, rest := make([]dd.Float, len(kept)), make([]dd.Float, len(kept)), p[j][j]
		values := make([]float64, len(kept), len(kept)+1)
		for k, i := range kept {
			scaled[k] = p[j][i]
			for m, x := range scaled[:k] {
				if x.Hi != 0 {
					scaled[k] = scaled[k].Sub(x.Mul(lower[k][m]))
				}
			}
			row[k], values[k] = scaled[k].Div(lower[k][k]), scaled[k].Hi/math.Sqrt(lower[k][k].Hi)
			rest = rest.Sub(scaled[k].Mul(row[k]))
		}
		if j == len(p)-1 {
			f.label = append(values, math.Sqrt(max(0, rest.Hi)))
			break
		} else if rest.Hi > noise[j] {
			kept, lower, values = append(kept, j), append(lower, append(row, rest)), append(values, math.Sqrt(rest.Hi))
		}
		b := &f.blocks[0]
		if j > 0 {
			b = &f.blocks[1+columns[j-1].Term]
		}
		floor := aliasedShare * floats.Dot(values, values)
		if !math.IsInf(noise[j], 1) {
			floor = max(floor, noise[j])
		}
		b.columns = append(b.columns, column{values: values, place: j, floor: floor})
	}
	return f
}

// squares returns the residual sum of squares of a triangular factor's fit, on the rows of p.
func (p products) squares(f *factor) float64 {
	triangle := f.triangle()
	beta := append([]float64{}, f.label[:len(triangle)]...)
	solve(triangle, beta)
	triangle, beta = append(triangle, column{place: len(p) - 1}), append(beta, -1)
	var sum dd.Float
	for i, a := range triangle {
		row := p[a.place][a.place].Mul(dd.From(beta[i] / 2))
		for j, b := range triangle[:i] {
			row = row.Add(p[max(a.place, b.place)][min(a.place, b.place)].Mul(dd.From(beta[j])))
		}
		sum = sum.Add(row.Mul(dd.From(2 * beta[i])))
	}
	return sum.Hi
}
