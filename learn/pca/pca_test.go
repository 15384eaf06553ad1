package pca

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/property"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

func sum(x *mat.Dense) (c *ring.Cofactor, columns []design.Column) {
	n, p := x.Dims()
	pilots := mat.Row(nil, 0, x)
	c = ring.Zero(pilots)
	for i := range n {
		row := ring.One(pilots)
		for j := range p {
			row = ring.Mul(row, ring.LiftNumber(pilots, j, x.At(i, j)))
		}
		c.Add(row)
	}
	for j := range p {
		columns = append(columns, design.Column{Name: string(rune('a' + j)), Index: j})
	}
	return c, columns
}

// gonum's stat.PC decomposes the rows themselves, as prcomp does.
func TestComponentsAreThoseOfTheRows(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		n, p, scale := 2+r.IntN(20), 1+r.IntN(6), r.IntN(2) == 0
		x, seen := mat.NewDense(n, p, nil), mat.NewDense(n, p, nil)
		for j := range p {
			column, unit := make([]float64, n), math.Pow(10, 4*r.Float64())
			for i := range column {
				column[i] = unit*(100+r.NormFloat64()) + x.At(i, 0)
			}
			if x.SetCol(j, column); scale {
				floats.Scale(1/stat.StdDev(column, nil), column)
			}
			seen.SetCol(j, column)
		}
		var want stat.PC
		var directions mat.Dense
		want.PrincipalComponents(seen, nil)
		want.VectorsTo(&directions)
		variances := want.VarsTo(nil)
		c, columns := sum(x)
		got, err := Fit(c, columns, 0, scale)
		if err != nil || len(got.Components) != len(variances) {
			t.Fatalf("got %+v, %v", got, err)
		}
		for k, component := range got.Components[:min(p, n-1)] {
			cosine := math.Abs(floats.Dot(component.Loadings, mat.Col(nil, k, &directions)))
			if math.Abs(component.Variance/variances[k]-1) > 1e-6 || math.Abs(component.Share-variances[k]/floats.Sum(variances)) > 1e-9 || math.Abs(cosine-1) > 1e-9 {
				t.Fatalf("component %d is %+v, want the variance %v and a cosine of 1, not %v", k, component, variances[k], cosine)
			} else if floats.Max(component.Loadings) < -floats.Min(component.Loadings)*(1-1e-8) {
				t.Fatalf("the largest of %v is negative", component.Loadings)
			}
		}
	})
}

func TestAConstantColumn(t *testing.T) {
	c, columns := sum(mat.NewDense(3, 2, []float64{1, .1, 2, .1, 3, .1}))
	if got, err := Fit(c, columns, 5, false); err != nil || got.Components[0].Variance != 1 || got.Components[1].Variance != 0 {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Fit(c, columns, 0, true); err == nil || !strings.Contains(err.Error(), "b is constant") {
		t.Errorf("scaling it gave %v", err)
	}
	c.SetRows(dd.From(1))
	if _, err := Fit(c, columns, 0, false); err == nil {
		t.Error("one row was accepted")
	}
}

func TestColumnsThatCannotBeSquaredAreRefused(t *testing.T) {
	for unit, want := range map[float64]string{1e-170: "b is too small", 1e-160: "b is too small", 1e150: "b is too large"} {
		c, columns := sum(mat.NewDense(3, 2, []float64{1, unit, 2, 2 * unit, 4, -3 * unit}))
		if _, err := Fit(c, columns, 0, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("in units of %g: got %v, want %q", unit, err, want)
		}
	}
}
