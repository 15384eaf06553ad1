package ring

import "github.com/cofactor/cofactor/internal/dd"

// One returns the cofactor of one row that has no columns.
func One(pilots []float64) *Cofactor {
	c := Zero(pilots)
	c.moments[0] = dd.From(1)
	return c
}

// LiftNumber returns the cofactor of one row whose only column is number j.
func LiftNumber(pilots []float64, j int, x float64) *Cofactor {
	c, z := One(pilots), dd.Sum(x, -pilots[j])
	c.AddMoment(0, 1+j, z)
	c.AddMoment(1+j, 1+j, z.Mul(z))
	return c
}

// LiftLevel returns the cofactor of one row whose only column is a category.
func LiftLevel(pilots []float64, category int, value string) *Cofactor {
	c := One(pilots)
	l := c.Level(category, value)
	c.Levels[l].Sums[0] = dd.From(1)
	c.AddPair(l, l, dd.From(1))
	return c
}

// Mul returns the cofactor of every row of a beside every row of b. They must
// have the same pilots. With counts n, sums s and products Q, it is
//
//	(nₐn_b, n_b·sₐ + nₐ·s_b, n_b·Qₐ + nₐ·Q_b + sₐs_bᵀ + s_b·sₐᵀ).
func Mul(a, b *Cofactor) *Cofactor {
	c := Zero(a.Pilots)
	c.Precise, c.moments[0] = a.Precise && b.Precise, a.Count().Mul(b.Count())
	c.addHalfProduct(a, b)
	c.addHalfProduct(b, a)
	return c
}

// addHalfProduct adds (0, n_b·sₐ, n_b·Qₐ + sₐs_bᵀ).
func (c *Cofactor) addHalfProduct(a, b *Cofactor) {
	n, size := b.Count(), 1+len(c.Pilots)
	for i := 1; i < size; i++ {
		c.AddMoment(0, i, n.Mul(a.Moment(0, i)))
		for j := i; j < size; j++ {
			c.AddMoment(i, j, n.Mul(a.Moment(i, j)).Add(a.Moment(0, i).Mul(b.Moment(0, j))))
		}
	}
	inA, inB := c.adopt(a), c.adopt(b)
	for l, level := range a.Levels {
		sums := c.Levels[inA[l]].Sums
		for j, x := range level.Sums {
			if sums[j] = sums[j].Add(n.Mul(x)); j > 0 {
				sums[j] = sums[j].Add(level.Sums[0].Mul(b.Moment(0, j)))
			}
		}
		for m, other := range b.Levels {
			if inA[l] <= inB[m] {
				c.AddPair(inA[l], inB[m], level.Sums[0].Mul(other.Sums[0]))
			}
		}
	}
	for p, x := range a.Pairs() {
		c.AddPair(inA[p[0]], inA[p[1]], n.Mul(x))
	}
}
