package penalised

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/property"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/learn/linear"
	"github.com/cofactor/cofactor/ring"
)

// A row's first number is its label. A level's column holds its multiplier, or one if it has none.
type row struct {
	weight      float64
	numbers     []float64
	levels      []int
	multipliers map[int]float64
}

func (r row) level(category int) float64 {
	if x, ok := r.multipliers[category]; ok {
		return x
	}
	return 1
}

var label = design.Column{Name: "y"}

func sum(rows []row) *ring.Cofactor {
	pilots := rows[0].numbers
	c := ring.Zero(pilots)
	for _, r := range rows {
		z, places := []dd.Float{dd.From(1)}, make([]int, len(r.levels))
		for j, x := range r.numbers {
			z = append(z, dd.Sum(x, -pilots[j]))
		}
		for i, a := range z {
			for j := i; j < len(z); j++ {
				c.AddMoment(i, j, a.Mul(z[j]).Mul(dd.From(r.weight)))
			}
		}
		for g, level := range r.levels {
			places[g] = c.Level(g, fmt.Sprint(level))
			x, sums := dd.Product(r.weight, r.level(g)), c.Levels[places[g]].Sums
			for j, a := range z {
				sums[j] = sums[j].Add(a.Mul(x))
			}
			for h := range g + 1 {
				c.AddPair(places[g], places[h], x.Mul(dd.From(r.level(h))))
			}
		}
	}
	c.SetRows(dd.From(float64(len(rows))))
	return c
}

func termsOf(r row) (terms []design.Term) {
	for j := 1; j < len(r.numbers); j++ {
		terms = append(terms, design.Term{Name: fmt.Sprint("x", j), Index: j})
	}
	for g := range r.levels {
		term := design.Term{Name: fmt.Sprint("g", g), Index: g, Factors: []design.Factor{{Name: fmt.Sprint("g", g), Categorical: true}}}
		if _, ok := r.multipliers[g]; ok {
			term.Factors = append(term.Factors, design.Factor{Name: "z"})
		}
		terms = append(terms, term)
	}
	return terms
}

func deal(rows []row, n int) (c *ring.Cofactor, folds []*ring.Cofactor) {
	c, hands := sum(rows), make([][]row, n)
	for i, r := range rows {
		hands[i%n] = append(hands[i%n], r)
	}
	for _, hand := range hands {
		folds = append(folds, sum(hand).Like(c))
	}
	return c, folds
}

func estimates(m *Model) (x []float64) {
	for _, c := range m.Coefficients {
		x = append(x, c.Estimate)
	}
	return x
}

type fataler interface{ Fatalf(string, ...any) }

func fit(t fataler, rows []row, intercept bool, p Penalty) *Model {
	m, err := Fit(context.Background(), sum(rows), label, termsOf(rows[0]), intercept, p)
	if err != nil || !m.Converged {
		t.Fatalf("%+v did not converge: %v", p, err)
	}
	return m
}

func waves(noise float64) (rows []row) {
	for i := range 200 {
		x := float64(i)
		a, g := math.Sin(x), i*i%5
		b := 100 + 3*math.Cos(2*x) + a
		y := 2*a - .2*b + noise*math.Sin(x*x)
		if g == 1 {
			y++
		}
		rows = append(rows, row{weight: float64(1 + i%3), numbers: []float64{y, a, b}, levels: []int{g}})
	}
	return rows
}

func TestEstimatesAreThoseOfOtherPrograms(t *testing.T) {
	// The lassos are from R's glmnet, and the rest from scikit-learn's ElasticNet and Ridge, all with weights.
	for _, c := range []struct {
		Penalty
		intercept bool
		want      []float64
		rSquared  float64
	}{
		{Penalty{.05, 1, false}, true, []float64{3.944511353, 1.917456931, -0.2382348627, -0.4335949878, 0.9444676471, 0}, 0},
		{Penalty{.05, 1, true}, true, []float64{5.016188104, 1.898826261, -0.2490604706, -0.2703618924, 0.8916634004, 0}, 0},
		{Penalty{.05, 1, false}, false, []float64{1.878886602, -0.1988367554, -0.4305365386, 0.9496389274, 0}, 0},
		{Penalty{.05, .5, true}, true, []float64{4.985943025, 1.854982767, -0.2484464087, -0.3798558861, 0.8687221039, 0}, 0.5432292833},
		{Penalty{.05, 0, true}, true, []float64{5.129566281, 1.816012253, -0.2483027138, -0.5685182598, 0.735546064, -0.1670278042}, 0.5427054209},
	} {
		m := fit(t, waves(2), c.intercept, c.Penalty)
		if got := estimates(m); !floats.EqualApprox(got, c.want, 1e-8) || c.rSquared > 0 && math.Abs(m.RSquared-c.rSquared) > 1e-9 {
			t.Errorf("%+v: got %v and R² %v", c, got, m.RSquared)
		}
		slopes, squares := m.Coefficients[len(m.Coefficients)-5:], 0.0
		for _, r := range waves(2) {
			residual := r.numbers[0] - m.LabelCentre - m.Constant - slopes[2+min(r.levels[0], 2)].Estimate
			for j, x := range r.numbers[1:] {
				residual -= slopes[j].Estimate * (x - slopes[j].Centre)
			}
			squares += r.weight * residual * residual
		}
		if math.Abs(m.RSS/squares-1) > 1e-12 {
			t.Errorf("%+v: RSS is %v, but the residuals give %v", c, m.RSS, squares)
		}
	}
}

func TestCrossValidationIsThatOfGlmnet(t *testing.T) {
	rows := waves(-8)
	c, folds := deal(rows, 7)
	empty := ring.Zero(c.Pilots).Like(c)
	m, err := CrossValidate(t.Context(), c, append(folds, empty), label, termsOf(rows[0]), true, Penalty{L1Ratio: 1})
	if err != nil || !m.Converged {
		t.Fatal(err)
	}
	// From cv.glmnet with the same folds: the first lambda; the place of lambda.min; and there lambda, cvm, cvsd and nzero.
	want := []float64{1.405943877, 28, 0.1039094039, 31.0862307, 1.36991447, 4}
	best := m.Path[int(want[1])]
	if got := []float64{m.Path[0].Lambda, want[1], m.Lambda, best.Error, best.StdError, float64(best.NonZero)}; !floats.EqualApprox(got, want, 1e-8) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := CrossValidate(t.Context(), c, []*ring.Cofactor{c, empty}, label, termsOf(rows[0]), true, Penalty{}); !errors.Is(err, ErrFolds) {
		t.Errorf("one fold gave %v", err)
	}
}

// checkOptimal works out the objective's slopes from the rows themselves. It is
// convex, so where none leads downhill is its least.
func checkOptimal(t fataler, rows []row, intercept bool, m *Model) {
	beta := map[string]float64{}
	for _, c := range m.Coefficients {
		beta[c.Term] = c.Estimate
	}
	type sums struct{ x, xx, xr float64 }
	var n, spread float64
	columns := map[string]sums{}
	for _, r := range rows {
		x := map[string]float64{"(Intercept)": 1}
		for j, number := range r.numbers[1:] {
			x[fmt.Sprint("x", j+1)] = number
		}
		for g, level := range r.levels {
			name := fmt.Sprintf("g%d[%d]", g, level)
			if _, ok := r.multipliers[g]; ok {
				name += ":z"
			}
			x[name] = r.level(g)
		}
		residual := r.numbers[0]
		for name, x := range x {
			residual, spread = residual-beta[name]*x, max(spread, math.Abs(beta[name]*x))
		}
		for name, x := range x {
			s := columns[name]
			columns[name] = sums{s.x + r.weight*x, s.xx + r.weight*x*x, s.xr + r.weight*x*residual}
		}
		n, spread = n+r.weight, max(spread, math.Abs(r.numbers[0]))
	}
	for name, s := range columns {
		variance, unit, b := s.xx/n-s.x/n*s.x/n, 1.0, beta[name]
		if !m.Raw {
			unit = math.Sqrt(variance)
		}
		l1, slope := m.Lambda*m.L1Ratio*unit, s.xr/n-m.Lambda*(1-m.L1Ratio)*unit*unit*b
		switch {
		case name == "(Intercept)":
			if slope = s.xr / n; !intercept {
				continue
			}
		case variance < 1e-13*s.xx/n && (intercept || !m.Raw):
			slope = b
		case b == 0:
			slope = max(0, math.Abs(slope)-l1)
		default:
			slope -= math.Copysign(l1, b)
		}
		if !(math.Abs(slope) <= 1e-10*spread*math.Sqrt(s.xx/n)) {
			t.Fatalf("%+v: the slope along %s, at %v, is %v", m.Penalty, name, b, slope)
		}
	}
}

func TestFitsAreOptimal(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		rows, cities, near := make([]row, 12+r.IntN(60)), 4+r.IntN(20), math.Pow(10, -float64(r.IntN(8)))
		for i := range rows {
			a, b, city := r.NormFloat64(), r.NormFloat64(), i%cities
			rows[i] = row{
				weight:      .1 + r.Float64(),
				numbers:     []float64{a - b + float64(city%3) + r.NormFloat64(), a, 5 + b, a + near*r.NormFloat64(), 7, -2 * a, a + b},
				levels:      []int{city % 3, city, i / 5 % 2, city / 2, i % 4},
				multipliers: map[int]float64{4: 1 + r.NormFloat64()},
			}
		}
		p := Penalty{math.Pow(10, 1-7*r.Float64()), []float64{0, .5, 1}[r.IntN(3)], r.IntN(2) == 0}
		if r.IntN(20) == 0 && near > 1e-4 {
			p.Lambda = 0
		}
		intercept := r.IntN(3) > 0
		checkOptimal(t, rows, intercept, fit(t, rows, intercept, p))
	})
}

func TestNearlyCollinearColumnsKeepTheirDigits(t *testing.T) {
	// The columns are u ± εv, for orthogonal u and v, and the label is u + v. So the
	// ridge's estimates are u²/(2u² + λ) ± ε/(2ε² + λ), and the lasso's 1/2 ± (1 − λ/ε)/2ε.
	const e, lambda = 1.0 / (1 << 20), 1e-12
	var rows []row
	for i := range 4 {
		u, v := float64(i%2*2-1)*1.1, float64(i/2*2-1)
		rows = append(rows, row{weight: 1, numbers: []float64{u + v, u + e*v, u - e*v}})
	}
	const uu = 1.1 * 1.1
	for ratio, want := range [][]float64{
		{uu/(2*uu+lambda) + e/(2*e*e+lambda), uu/(2*uu+lambda) - e/(2*e*e+lambda)},
		{.5 + (1-lambda/e)/2/e, .5 - (1-lambda/e)/2/e},
	} {
		p := Penalty{lambda, float64(ratio), true}
		if got := estimates(fit(t, rows, false, p)); !floats.EqualApprox(got, want, 1e-11) {
			t.Errorf("%+v: got %v, want %v", p, got, want)
		}
		c := sum(rows)
		c.Precise = false
		if _, err := Fit(t.Context(), c, label, termsOf(rows[0]), false, p); !errors.Is(err, linear.ErrImprecise) {
			t.Errorf("%+v: sums in doubles gave %v", p, err)
		}
	}
}

// places has two numbers, a country, its cities, their size and a day.
func places(cities int) (rows []row) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 3 * cities {
		city := i
		if i >= cities {
			city = int(float64(cities) * r.Float64() * r.Float64())
		}
		a, country, day := r.NormFloat64(), city%(2+cities/500), r.IntN(7)
		y := a + math.Sin(float64(city)) + math.Cos(float64(country)) + float64(day)/7 + r.NormFloat64()
		rows = append(rows, row{weight: 1, numbers: []float64{y, a, math.Sqrt(float64(city))}, levels: []int{country, city, city / 7 % 5, day}})
	}
	return rows
}

func TestDependenciesLeaveTheRidgeAsItWas(t *testing.T) {
	for _, cities := range []int{40, 1500} {
		for _, raw := range []bool{false, true} {
			rows, p := places(cities), Penalty{Lambda: .01, Raw: raw}
			reduced := fit(t, rows, true, p)
			if want := []Dependency{{"g1", "g2"}, {"g1", "g0"}}; len(reduced.Dependencies) != 2 || !slices.Contains(want, reduced.Dependencies[0]) || !slices.Contains(want, reduced.Dependencies[1]) {
				t.Errorf("got %v, want %v", reduced.Dependencies, want)
			}
			s, err := prepare(sum(rows), label, termsOf(rows[0]), true, p)
			if err != nil {
				t.Fatal(err)
			}
			v := newSolver(s, 0)
			v.reduction = nil
			if whole, err := v.fit(t.Context(), nil, p); err != nil || !floats.EqualApprox(estimates(reduced), estimates(whole), 1e-10) {
				t.Errorf("%d cities, %+v: the estimates differ: %v", cities, p, err)
			}
		}
	}
}

func TestLargeCategories(t *testing.T) {
	rows := places(3000)
	for _, p := range []Penalty{{1e-4, 0, false}, {1e-6, 0, true}, {1e-3, .5, false}, {1e-2, 1, false}, {1e-4, 1, false}, {1e-5, 1, true}} {
		checkOptimal(t, rows, true, fit(t, rows, true, p))
	}
}

// correlated has numbers that each follow the one before.
func correlated(n, columns int) (rows []row) {
	r := rand.New(rand.NewPCG(3, 4))
	for range n {
		x := make([]float64, 1+columns)
		for j := range columns {
			x[1+j] = .95*x[j] + r.NormFloat64()
		}
		x[0] = x[1] - x[columns] + 3*r.NormFloat64()
		rows = append(rows, row{weight: 1, numbers: x})
	}
	return rows
}

func TestHeldOutErrorsAreThoseOfRefitting(t *testing.T) {
	rows := places(30) // Some cities are in one fold only.
	c, folds := deal(rows, 3)
	for _, ratio := range []float64{0, .5} {
		m, err := CrossValidate(t.Context(), c, folds, label, termsOf(rows[0]), true, Penalty{L1Ratio: ratio})
		if err != nil || !m.Converged {
			t.Fatal(err)
		}
		checkOptimal(t, rows, true, m)
		var squares []float64
		for f := range folds {
			var training []row
			for i, r := range rows {
				if i%3 != f {
					training = append(training, r)
				}
			}
			beta := map[string]float64{}
			for _, c := range fit(t, training, true, Penalty{m.Path[60].Lambda, ratio, false}).Coefficients {
				beta[c.Term] = c.Estimate
			}
			for i := f; i < len(rows); i += 3 {
				x := rows[i].numbers
				miss := x[0] - beta["(Intercept)"] - beta["x1"]*x[1] - beta["x2"]*x[2]
				for g, level := range rows[i].levels {
					miss -= beta[fmt.Sprintf("g%d[%d]", g, level)]
				}
				squares = append(squares, miss*miss)
			}
		}
		if got, want := m.Path[60].Error, stat.Mean(squares, nil); math.Abs(got-want) > 1e-7 {
			t.Errorf("ratio %v: got %v, want %v", ratio, got, want)
		}
	}
}

func BenchmarkLargeCategory(b *testing.B) {
	rows := places(200_000)
	c := sum(rows).Like(sum(rows[:1]))
	for _, p := range []Penalty{{1e-3, 0, false}, {1e-6, 0, true}, {1e-3, .5, false}, {1e-3, 1, false}, {1e-5, 1, false}, {1e-6, 1, true}} {
		b.Run(fmt.Sprint(p), func(b *testing.B) {
			for b.Loop() {
				if m, err := Fit(b.Context(), c, label, termsOf(rows[0]), true, p); err != nil || !m.Converged {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCrossValidate(b *testing.B) {
	for _, columns := range []int{30, 100} {
		rows := correlated(1000, columns)
		c, folds := deal(rows, 10)
		for _, ratio := range []float64{0, 1} {
			b.Run(fmt.Sprintf("columns=%d/ratio=%v", columns, ratio), func(b *testing.B) {
				for b.Loop() {
					if m, err := CrossValidate(b.Context(), c, folds, label, termsOf(rows[0]), true, Penalty{L1Ratio: ratio}); err != nil || !m.Converged {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
