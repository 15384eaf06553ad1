package linear

import (
	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// one is the intercept's column. A cofactor keeps its sums just before the first number's.
var one = design.Column{Name: "(Intercept)", Indicator: true, Index: -1}

func isNumber(a design.Column) bool { return !a.Sparse() && a.Index >= 0 }

// A frame reads the sums of products of some columns from a cofactor, with each
// number measured from a given origin.
type frame struct {
	c       *ring.Cofactor
	columns []design.Column
	shifts  []dd.Float // What each column gains by leaving its pilot for its origin.
	// The columns of level l are first[l], next[first[l]] and so on, until -1.
	// Both are nil if no column is a level's.
	first, next []int32
}

func newFrame(c *ring.Cofactor, columns []design.Column, origins []float64) *frame {
	f := &frame{c: c, columns: columns, shifts: make([]dd.Float, len(columns))}
	for j, a := range columns {
		if isNumber(a) {
			f.shifts[j] = dd.Sum(a.Pilot(c), -origins[j])
		} else if a.Index >= 0 {
			if f.first == nil {
				f.first, f.next = make([]int32, len(c.Levels)), make([]int32, len(columns))
				kernel.Fill(f.first, -1)
			}
			f.first[a.Index], f.next[j] = int32(j), f.first[a.Index]
		}
	}
	return f
}

// dense returns the sum of the products of column j, less its pilot, with entry i
// of the cofactor's vector: 1 and then the numbers.
func (f *frame) dense(j, i int) dd.Float {
	switch a := f.columns[j]; {
	case !a.Sparse():
		return f.c.Moment(1+a.Index, i)
	case a.Index >= 0:
		return f.c.Levels[a.Index].Sums[i]
	}
	return dd.Float{}
}

// sum returns the sum of column j.
func (f *frame) sum(j int) dd.Float { return f.dense(j, 0).Add(f.shifts[j].Mul(f.c.Count())) }

// pairs calls add with each part of the sum of the products of a level and a sparse column.
func (f *frame) pairs(add func(level, column int, x dd.Float)) {
	if f.first == nil {
		return
	}
	for pair, x := range f.c.Pairs() {
		for j := f.first[pair[1]]; j >= 0; j = f.next[j] {
			add(pair[0], int(j), x)
		}
		for j := f.first[pair[0]]; j >= 0 && pair[0] != pair[1]; j = f.next[j] {
			add(pair[1], int(j), x)
		}
	}
}

// products returns the upper triangle of the sums of products.
func (f *frame) products() kernel.Rows[dd.Float] {
	products := square[dd.Float](len(f.columns))
	for i, a := range f.columns {
		if a.Sparse() {
			continue
		}
		sum := f.sum(i)
		for j, b := range f.columns {
			if j >= i || b.Sparse() {
				// Σ(a+α)(b+β) = Σab + α·Σb + β·Σ(a+α).
				*at(products, i, j) = f.dense(j, 1+a.Index).Add(f.shifts[i].Mul(f.dense(j, 0))).Add(f.shifts[j].Mul(sum))
			}
		}
	}
	f.pairs(func(level, j int, x dd.Float) {
		for i := f.first[level]; i >= 0; i = f.next[i] {
			if row := products.Row(int(i)); int(i) <= j {
				row[j] = row[j].Add(x)
			}
		}
	})
	return products
}

// scale returns the sum of squares that the rounding errors of column j follow, given its own.
func (f *frame) scale(j int, own dd.Float) float64 {
	if a := f.columns[j]; isNumber(a) {
		return max(a.Scale(f.c), own.Hi)
	}
	return own.Hi
}
