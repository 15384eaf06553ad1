package penalised

import (
	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// A vector has an entry for 1 and each number of a cofactor, and for each of its levels.
type vector struct{ numbers, levels []dd.Float }

func newVector(c *ring.Cofactor) vector {
	return vector{make([]dd.Float, 1+len(c.Pilots)), make([]dd.Float, len(c.Levels))}
}

func (v vector) at(a design.Column) *dd.Float {
	if a.Sparse() {
		return &v.levels[a.Index]
	}
	return &v.numbers[1+a.Index]
}

func addProduct(sum *dd.Float, a, b dd.Float) {
	if a.Hi != 0 {
		*sum = sum.Add(a.Mul(b))
	}
}

// residuals sums, over the rows of c, the square of a fit's residual, and its
// products with each of c's columns. c must be like the system's cofactor. Both
// are small differences of large sums, so they are taken in double-double.
func (s *System) residuals(c *ring.Cofactor, beta []float64) (squares float64, products vector) {
	w, products := newVector(c), newVector(c)
	w.numbers[0], *w.at(s.Label) = dd.From(s.Label.Pilot(c)).Sub(s.intercept(beta)), dd.From(1)
	for j, b := range beta {
		if a, x := &s.Columns[j], dd.Product(-b, s.units[j]); b != 0 {
			*w.at(*a) = w.at(*a).Add(x)
			addProduct(&w.numbers[0], dd.From(a.Pilot(c)), x)
		}
	}
	for i, x := range w.numbers {
		for j := 0; j < len(w.numbers) && x.Hi != 0; j++ {
			addProduct(&products.numbers[j], x, c.Moment(i, j))
		}
	}
	for l, level := range c.Levels {
		for j, sum := range level.Sums {
			addProduct(&products.levels[l], w.numbers[j], sum)
			addProduct(&products.numbers[j], w.levels[l], sum)
		}
	}
	for pair, sum := range c.Pairs() {
		if addProduct(&products.levels[pair[0]], w.levels[pair[1]], sum); pair[0] != pair[1] {
			addProduct(&products.levels[pair[1]], w.levels[pair[0]], sum)
		}
	}
	var sum dd.Float
	for j, x := range w.numbers {
		addProduct(&sum, x, products.numbers[j])
	}
	for l, x := range w.levels {
		addProduct(&sum, x, products.levels[l])
	}
	return max(0, sum.Hi), products
}

// slack sets dst to b − Gβ, free of the rounding in b and G.
func (s *System) slack(dst, beta []float64) {
	c := s.cofactor
	_, products := s.residuals(c, beta)
	for j, a := range s.Columns {
		if s.units[j] != 0 {
			dst[j] = products.at(a).Add(dd.From(a.Pilot(c)).Mul(products.numbers[0])).Hi / c.Count().Hi * s.units[j]
		}
	}
}
