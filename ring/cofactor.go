// Package ring is the algebra that lets sums be pushed past joins.
//
// A [Cofactor] summarises a set of rows by their count, sums and sums of
// products. The summary of a union is the sum of its parts' summaries, and that
// of a Cartesian product is their product.
package ring

import (
	"slices"

	"github.com/cofactor/cofactor/internal/dd"
)

// A Cofactor is Σ w·zzᵀ over some rows of weight w, where z holds 1, each number
// less its pilot, and a column for each level of each category. Those columns
// are kept sparsely, by the levels and pairs of levels that occur.
//
// Index 0 of the moments and of a level's sums is the 1; number j is index 1+j.
type Cofactor struct {
	// Precise is set if every sum was made in double-double.
	Precise bool
	Pilots  []float64
	// Scales holds each number's sum of squares about whichever pilots its parts
	// were summed with. Rounding errors are in proportion to it.
	Scales []float64
	Levels []Level

	rows    *dd.Float  // Nil if every weight is one.
	moments []dd.Float // The upper triangle, by rows.
	pairs   pairs
	names   names
}

// Zero returns the cofactor of no rows.
func Zero(pilots []float64) *Cofactor {
	d := len(pilots)
	return &Cofactor{Precise: true, Pilots: slices.Clone(pilots), Scales: make([]float64, d), moments: make([]dd.Float, (d+1)*(d+2)/2)}
}

// Rows returns the number of rows.
func (c *Cofactor) Rows() dd.Float {
	if c.rows != nil {
		return *c.rows
	}
	return c.Count()
}

// SetRows gives the number of rows, where they have weights.
func (c *Cofactor) SetRows(rows dd.Float) { c.rows = &rows }

// AddRows adds to that number.
func (c *Cofactor) AddRows(rows dd.Float) {
	if c.rows != nil {
		rows = rows.Add(*c.rows)
	}
	c.SetRows(rows)
}

// Count returns the sum of the rows' weights.
func (c *Cofactor) Count() dd.Float { return c.moments[0] }

func (c *Cofactor) moment(i, j int) *dd.Float {
	i, j = min(i, j), max(i, j)
	return &c.moments[i*(len(c.Pilots)+1)-i*(i+1)/2+j]
}

// Moment returns Σ zᵢzⱼ.
func (c *Cofactor) Moment(i, j int) dd.Float { return *c.moment(i, j) }

// AddMoment adds x to Σ zᵢzⱼ.
func (c *Cofactor) AddMoment(i, j int, x dd.Float) {
	m := c.moment(i, j)
	if *m = m.Add(x); i == j && i > 0 {
		c.Scales[i-1] += x.Hi
	}
}

// Mean returns the mean of number j.
func (c *Cofactor) Mean(j int) dd.Float {
	return c.Moment(0, 1+j).Div(c.Count()).Add(dd.From(c.Pilots[j]))
}

// Add makes c the cofactor of its own rows and those of other. It keeps its
// pilots, unless it had no rows.
func (c *Cofactor) Add(other *Cofactor) {
	if c.Count().Hi == 0 && len(c.Levels) == 0 && !slices.ContainsFunc(c.moments, func(x dd.Float) bool { return x.Hi != 0 }) {
		copy(c.Pilots, other.Pilots)
	}
	c.add(other)
}

func (c *Cofactor) add(other *Cofactor) {
	if c.rows != nil || other.rows != nil {
		c.SetRows(c.Rows().Add(other.Rows()))
	}
	// What other's numbers gain by taking c's pilots.
	shift := make([]dd.Float, 1+len(c.Pilots))
	for j, pilot := range c.Pilots {
		shift[1+j] = dd.Sum(other.Pilots[j], -pilot)
		c.Scales[j] += other.Scales[j]
	}
	for i, a := range shift {
		sum := other.Moment(0, i).Add(a.Mul(other.Count()))
		for j := i; j < len(shift); j++ {
			m := c.moment(i, j)
			*m = m.Add(other.Moment(i, j).Add(a.Mul(other.Moment(0, j))).Add(shift[j].Mul(sum)))
		}
	}
	places := c.adopt(other)
	for l, level := range other.Levels {
		sums := c.Levels[places[l]].Sums
		for j, x := range level.Sums {
			sums[j] = sums[j].Add(x.Add(shift[j].Mul(level.Sums[0])))
		}
	}
	c.ReservePairs(len(other.pairs.sums))
	for p, x := range other.Pairs() {
		c.AddPair(places[p[0]], places[p[1]], x)
	}
	c.pairs.tidy(len(other.pairs.sums))
	c.Precise = c.Precise && other.Precise
}

// Like returns a copy of c that has the pilots of frame, and its levels at the same places.
func (c *Cofactor) Like(frame *Cofactor) *Cofactor {
	like := Zero(frame.Pilots)
	like.adopt(frame)
	like.add(c)
	return like
}

// Neg returns the cofactor that takes c's rows away when it is added.
func (c *Cofactor) Neg() *Cofactor {
	neg := c.Like(c)
	negate := func(sums []dd.Float) {
		for i, x := range sums {
			sums[i] = x.Neg()
		}
	}
	negate(neg.moments)
	negate(neg.pairs.sums)
	for _, level := range neg.Levels {
		negate(level.Sums)
	}
	if neg.rows != nil {
		neg.SetRows(neg.rows.Neg())
	}
	return neg
}

// Select returns the cofactor of c's first few numbers, and of the levels that keep accepts.
func (c *Cofactor) Select(numbers int, keep func(level int) bool) *Cofactor {
	part := Zero(c.Pilots[:numbers])
	part.Precise, part.rows = c.Precise, c.rows
	copy(part.Scales, c.Scales)
	for i := range 1 + numbers {
		for j := i; j <= numbers; j++ {
			*part.moment(i, j) = c.Moment(i, j)
		}
	}
	places := make([]int, len(c.Levels))
	for l, level := range c.Levels {
		if places[l] = -1; keep(l) {
			places[l], level.Sums = len(part.Levels), slices.Clone(level.Sums[:1+numbers])
			part.Levels = append(part.Levels, level)
		}
	}
	for p, x := range c.Pairs() {
		if a, b := places[p[0]], places[p[1]]; min(a, b) >= 0 {
			part.AddPair(a, b, x)
		}
	}
	return part
}
