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

// A Cofactor is Σ zzᵀ over some rows, where z holds 1, each number less its
// pilot, and an indicator for each level of each category. Indicators are kept
// sparsely, by the levels and pairs of levels that occur.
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

	moments []dd.Float // The upper triangle, by rows.
	pairs   map[[2]int32]dd.Float
	places  map[name]int
}

// A Level is one value of a category, and the sums over the rows that have it.
type Level struct {
	Category int
	Value    string
	Sums     []dd.Float
}

type name struct {
	category int
	value    string
}

// Zero returns the cofactor of no rows.
func Zero(pilots []float64) *Cofactor {
	d := len(pilots)
	return &Cofactor{
		Precise: true, Pilots: slices.Clone(pilots), Scales: make([]float64, d),
		moments: make([]dd.Float, (d+1)*(d+2)/2), pairs: map[[2]int32]dd.Float{}, places: map[name]int{},
	}
}

// Count returns the number of rows.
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

// Level returns the place of a level in Levels, which it adds if it is new.
func (c *Cofactor) Level(category int, value string) int {
	place, ok := c.places[name{category, value}]
	if !ok {
		place = len(c.Levels)
		c.places[name{category, value}] = place
		c.Levels = append(c.Levels, Level{category, value, make([]dd.Float, 1+len(c.Pilots))})
	}
	return place
}

func pair(a, b int) [2]int32 { return [2]int32{int32(min(a, b)), int32(max(a, b))} }

// Pair returns the number of rows that have both of two levels.
func (c *Cofactor) Pair(a, b int) dd.Float { return c.pairs[pair(a, b)] }

// AddPair adds x to the number of rows that have both of two levels.
func (c *Cofactor) AddPair(a, b int, x dd.Float) { c.pairs[pair(a, b)] = c.pairs[pair(a, b)].Add(x) }

// Mean returns the mean of number j.
func (c *Cofactor) Mean(j int) dd.Float {
	return c.Moment(0, 1+j).Div(c.Count()).Add(dd.From(c.Pilots[j]))
}

// Add makes c the cofactor of its own rows and those of other. It keeps its
// pilots, unless it had no rows.
func (c *Cofactor) Add(other *Cofactor) {
	if c.Count().Hi == 0 {
		copy(c.Pilots, other.Pilots)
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
	for p, x := range other.pairs {
		c.AddPair(places[p[0]], places[p[1]], x)
	}
	c.Precise = c.Precise && other.Precise
}

// adopt gives c the levels of other, and returns their places.
func (c *Cofactor) adopt(other *Cofactor) []int {
	places := make([]int, len(other.Levels))
	for l, level := range other.Levels {
		places[l] = c.Level(level.Category, level.Value)
	}
	return places
}
