package subset

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/property"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// A row's first number is its label. Each of its levels has a column that holds the multiplier.
type row struct {
	weight      float64
	numbers     []float64
	levels      []int
	multipliers []float64
}

func sum(rows []row, keep func(i int) bool) *ring.Cofactor {
	c, n := ring.Zero(rows[0].numbers), 0.0
	for i, r := range rows {
		if !keep(i) {
			continue
		}
		z, places := []dd.Float{dd.From(1)}, make([]int, len(r.levels))
		for j, x := range r.numbers {
			z = append(z, dd.Sum(x, -c.Pilots[j]))
		}
		for i, a := range z {
			for j := i; j < len(z); j++ {
				c.AddMoment(i, j, a.Mul(z[j]).Mul(dd.From(r.weight)))
			}
		}
		for g, level := range r.levels {
			places[g] = c.Level(g, fmt.Sprint(level))
			x, sums := dd.Product(r.weight, r.multipliers[g]), c.Levels[places[g]].Sums
			for j, a := range z {
				sums[j] = sums[j].Add(a.Mul(x))
			}
			for h := range g + 1 {
				c.AddPair(places[g], places[h], x.Mul(dd.From(r.multipliers[h])))
			}
		}
		n++
	}
	c.SetRows(dd.From(n))
	return c
}

const folds = 4

// problem names the numbers' terms and then the categories'. A factor whose name is a capital is a category.
func problem(rows []row, names []string) Problem {
	p := Problem{Cofactor: sum(rows, func(int) bool { return true }), Intercept: true, Method: Best}
	for t, name := range names {
		term := design.Term{Name: name, Index: 1 + t}
		for f := range strings.SplitSeq(name, ":") {
			term.Factors = append(term.Factors, design.Factor{Name: f, Identity: f, Categorical: f < "a"})
		}
		if term.Categorical() {
			term.Index -= len(rows[0].numbers)
		}
		p.Terms = append(p.Terms, term)
	}
	for k := range folds {
		p.Folds = append(p.Folds, sum(rows, func(i int) bool { return i%folds == k }).Like(p.Cofactor))
	}
	return p
}

// regress fits some terms on the rows that train accepts, by the singular value
// decomposition, and returns the rank and the squared error on those that test does.
func regress(rows []row, intercept bool, terms []int, train, test func(i int) bool) (squares float64, rank int) {
	const levels = 3
	x, y := mat.NewDense(len(rows), 1+levels*len(terms), nil), mat.NewVecDense(len(rows), nil)
	for i, r := range rows {
		root := math.Sqrt(r.weight)
		if y.SetVec(i, root*r.numbers[0]); intercept {
			x.Set(i, 0, root)
		}
		for k, t := range terms {
			if g := 1 + t - len(r.numbers); g < 0 {
				x.Set(i, 1+levels*k, root*r.numbers[1+t])
			} else {
				x.Set(i, 1+levels*k+r.levels[g], root*r.multipliers[g])
			}
		}
	}
	training, beta := mat.DenseCopyOf(x), mat.NewVecDense(1+levels*len(terms), nil)
	training.Apply(func(i, _ int, v float64) float64 {
		if train(i) {
			return v
		}
		return 0
	}, x)
	var svd mat.SVD
	svd.Factorize(training, mat.SVDThin)
	if rank = svd.Rank(1e-11); rank > 0 {
		svd.SolveVecTo(beta, y, rank)
	}
	for i := range rows {
		if test(i) {
			squares += math.Pow(y.AtVec(i)-mat.Dot(x.RowView(i), beta), 2)
		}
	}
	return squares, rank
}

func TestChoicesAreThoseOfBruteForce(t *testing.T) {
	names := []string{"a", "b", "copy", "sum", "a:b", "G", "H", "a:G"}
	needs := map[int][]int{4: {0, 1}, 7: {0, 5}}
	property.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		rows, effects, weight := make([]row, 36), make([]float64, 6), 0.0
		for k := range effects {
			effects[k] = float64(r.IntN(2)) * r.NormFloat64()
		}
		for i := range rows {
			a, g, h := float64(r.IntN(1000))/256, i%3, i/5%3
			b := a + float64(r.IntN(1000))/256
			y := r.NormFloat64() + effects[0]*a + effects[1]*b + effects[2]*a*b/4 + effects[3]*float64(g) + effects[4]*float64(h) + effects[5]*a*float64(g)
			rows[i] = row{.5 + r.Float64(), []float64{y, a, b, 2 * b, a + b, a * b}, []int{g, h, g}, []float64{1, 1, a}}
			weight += rows[i].weight
		}
		p, n, every := problem(rows, names), float64(len(rows)), func(int) bool { return true }
		p.Intercept, p.Method, p.Criterion = r.IntN(3) > 0, []Method{Best, Forward, Backward}[r.IntN(3)], []Criterion{BIC, AIC, CV}[r.IntN(3)]
		score := func(terms []int) (score float64) {
			if p.Criterion != CV {
				squares, rank := regress(rows, p.Intercept, terms, every, every)
				return n*math.Log(squares/n) + map[Criterion]float64{BIC: math.Log(n), AIC: 2}[p.Criterion]*float64(rank)
			}
			for k := range folds {
				squares, _ := regress(rows, p.Intercept, terms, func(i int) bool { return i%folds != k }, func(i int) bool { return i%folds == k })
				score += squares / weight
			}
			return score
		}
		var allowed [][]int // The simplest first.
		for set := range 1 << len(names) {
			terms, closed := []int{}, true
			for term := range names {
				if set>>term&1 == 1 {
					terms, closed = append(terms, term), closed && !slices.ContainsFunc(needs[term], func(m int) bool { return set>>m&1 == 0 })
				}
			}
			if closed {
				allowed = append(allowed, terms)
			}
		}
		slices.SortFunc(allowed, func(a, b []int) int { return 2*(len(a)-len(b)) + slices.Compare(a, b) })
		least := func(score func([]int) float64, among func([]int) bool) Choice {
			choice := Choice{Score: math.Inf(1)}
			for _, terms := range allowed {
				if among(terms) {
					if s := score(terms); s < choice.Score-1e-9 {
						choice = Choice{terms, s}
					}
				}
			}
			return choice
		}
		var want Choice
		switch {
		case p.Method == Best && p.Criterion == CV:
			leaders := map[int]Choice{}
			for _, terms := range allowed {
				if squares, rank := regress(rows, p.Intercept, terms, every, every); leaders[rank].Terms == nil || squares < leaders[rank].Score-1e-9 {
					leaders[rank] = Choice{terms, squares}
				}
			}
			want = least(score, func(terms []int) bool {
				_, rank := regress(rows, p.Intercept, terms, every, every)
				return slices.Equal(leaders[rank].Terms, terms)
			})
		case p.Method == Best:
			want = least(score, func([]int) bool { return true })
		default:
			if p.Method == Backward {
				want.Terms = allowed[len(allowed)-1]
			}
			for range names {
				want = least(score, func(terms []int) bool {
					small, large := want.Terms, terms
					if p.Method == Backward {
						small, large = large, small
					}
					return len(large) <= len(small)+1 && !slices.ContainsFunc(small, func(t int) bool { return !slices.Contains(large, t) })
				})
			}
		}
		if got, err := Choose(t.Context(), p); err != nil || !slices.Equal(got.Terms, want.Terms) || math.Abs(got.Score-want.Score) > 1e-8 {
			t.Fatalf("%s by %s: got %v and %v, want %v", p.Method, p.Criterion, got, err, want)
		}
	})
}

// correlated has terms that each follow the one before, or else all follow one thing, and have a small effect or none.
func correlated(n, terms int, chain bool, effect float64) Problem {
	r, rows, names := rand.New(rand.NewPCG(1, uint64(terms))), make([]row, n), make([]string, terms)
	for i := range rows {
		x, shared := make([]float64, 1+terms), 3*r.NormFloat64()
		for j := range terms {
			if names[j] = fmt.Sprint("x", j); chain {
				shared = .95 * x[j]
			}
			x[1+j] = shared + r.NormFloat64()
		}
		x[0] = r.NormFloat64()
		for j, v := range x[1:] {
			x[0] += effect * v * float64(j%2*2-1)
		}
		rows[i] = row{weight: 1, numbers: x}
	}
	return problem(rows, names)
}

func TestRefusals(t *testing.T) {
	p := correlated(100, 25, true, 0)
	p.Criterion = AIC
	if _, err := choose(t.Context(), p, 1e5); !errors.Is(err, ErrWork) {
		t.Errorf("a long search gave %v", err)
	}
	p = correlated(8, 10, true, 0)
	p.Criterion = BIC
	if _, err := Choose(t.Context(), p); err == nil || !strings.Contains(err.Error(), "8 rows exactly") {
		t.Errorf("more terms than rows gave %v", err)
	}
	p.Method = Forward
	if got, err := Choose(t.Context(), p); err != nil || len(got.Terms) > 6 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAPerfectFitTakesNoMoreThanItNeeds(t *testing.T) {
	var rows []row
	for i := range 40 {
		year := float64(1990 + i)
		rows = append(rows, row{weight: 1, numbers: []float64{3 - year*year, math.Sin(year), year, year * year, year * year * year}})
	}
	p := problem(rows, []string{"noise", "year", "square", "cube"})
	for _, p.Method = range []Method{Best, Forward, Backward} {
		for _, p.Criterion = range []Criterion{BIC, CV} {
			if got, err := Choose(t.Context(), p); err != nil || !slices.Equal(got.Terms, []int{2}) {
				t.Errorf("%s by %s: got %v, %v", p.Method, p.Criterion, got, err)
			}
		}
	}
}

func BenchmarkBest(b *testing.B) {
	for _, chain := range []bool{false, true} {
		for _, effect := range []float64{0, .08} {
			p := correlated(1000, 30, chain, effect)
			for _, p.Criterion = range []Criterion{BIC, AIC, CV} {
				b.Run(fmt.Sprintf("chain=%v/effect=%v/%s", chain, effect, p.Criterion), func(b *testing.B) {
					for b.Loop() {
						if _, err := Choose(b.Context(), p); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}
