package adagrad

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/property"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/learn/penalised"
	"github.com/cofactor/cofactor/ring"
)

// sum takes a column of ones, the columns and the label.
func sum(z *mat.Dense) (c *ring.Cofactor, label design.Column, columns []design.Column) {
	n, width := z.Dims()
	c = ring.Zero(make([]float64, width-1))
	for r := range n {
		for i := range width {
			for j := i; j < width; j++ {
				c.AddMoment(i, j, dd.Product(z.At(r, i), z.At(r, j)))
			}
		}
	}
	for j := range width - 2 {
		columns = append(columns, design.Column{Index: j})
	}
	return c, design.Column{Index: width - 2}, columns
}

func TestEstimatesAreThoseOfQR(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		const n = 60
		p, own, intercept, penalty := 1+r.IntN(20), math.Pow(10, -2*r.Float64()), r.IntN(3) > 0, penalised.Penalty{Lambda: float64(r.IntN(2)) * r.Float64()}
		units := make([]float64, p+2)
		for j := range units {
			units[j] = math.Pow(10, 8*r.Float64()-4)
		}
		// Under the rows go those that make a ridge a problem of least squares.
		z := mat.NewDense(n+p, p+2, nil)
		for i := range n {
			shared := 2 + r.NormFloat64()
			z.Set(i, 0, 1)
			for j := 1; j < p+2; j++ {
				z.Set(i, j, units[j]*(shared+own*r.NormFloat64()))
			}
		}
		rows := z.Slice(0, n, 0, p+2).(*mat.Dense)
		for j := 1; j <= p; j++ {
			z.Set(n+j-1, j, math.Sqrt(n*penalty.Lambda*stat.PopVariance(mat.Col(nil, j, rows), nil)))
		}
		first := 1
		if units[0] = 1; intercept {
			first = 0
		}
		var want mat.VecDense
		if err := want.SolveVec(z.Slice(0, n+p, first, p+1), z.ColView(p+1)); err != nil {
			t.Fatal(err)
		}
		c, label, columns := sum(rows)
		got, err := Fit(t.Context(), c, label, columns, intercept, penalty)
		if err != nil || !got.Converged {
			t.Fatalf("got %+v, %v", got, err)
		}
		for j, b := range got.Estimates {
			if math.Abs(b-want.AtVec(j))*units[first+j] > 1e-7*units[p+1] {
				t.Fatalf("estimate %d is %v, want %v", j, b, want.AtVec(j))
			}
		}
	})
}

func TestLimits(t *testing.T) {
	// The label is 1 + 2x, and the first column is constant.
	c, label, columns := sum(mat.NewDense(3, 4, []float64{1, 4, 0, 1, 1, 4, 1, 3, 1, 4, 3, 7}))
	for intercept, want := range map[bool][]float64{true: {1, 0, 2}, false: {.25, 2}} {
		if got, err := Fit(t.Context(), c, label, columns, intercept, penalised.Penalty{}); err != nil || !floats.EqualApprox(got.Estimates, want, 1e-10) {
			t.Errorf("got %+v and %v, want %v", got, err, want)
		}
	}
	s, err := penalised.NewSystem(c, penalised.Regression{Label: label, Columns: columns}, true)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := descend(t.Context(), s, 0, 3); err != nil || got.Converged || got.Iterations != 3 {
		t.Errorf("a descent cut short gave %+v, %v", got, err)
	}
	if _, err := Fit(t.Context(), c, label, columns, true, penalised.Penalty{Lambda: 1, L1Ratio: 1}); err == nil {
		t.Error("a lasso was accepted")
	}
}
