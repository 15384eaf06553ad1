package design

import (
	"slices"

	"github.com/cofactor/cofactor/ring"
)

// An Equation is a linear function of a formula's terms: its Constant, plus each term's Part.
type Equation struct {
	Constant float64
	Parts    []Part
}

// A Part is Estimate·(x - Centre) for a term that is a number x. For a categorical
// term it is the estimate of the row's level, times any numbers in the term, and is
// undefined at a level that is not listed.
type Part struct {
	Estimate, Centre float64
	// Levels holds tuples, as [ring.Tuple] writes them.
	Levels    []string
	Estimates []float64
}

// NewEquation returns the zero function of some terms, at the levels that a cofactor has.
func NewEquation(c *ring.Cofactor, terms []Term) *Equation {
	e := &Equation{Parts: make([]Part, len(terms))}
	for t, term := range terms {
		if !term.Categorical() {
			continue
		}
		for _, level := range c.Levels {
			if level.Category == term.Index {
				e.Parts[t].Levels = append(e.Parts[t].Levels, level.Value)
			}
		}
		slices.Sort(e.Parts[t].Levels)
		e.Parts[t].Estimates = make([]float64, len(e.Parts[t].Levels))
	}
	return e
}

// Set gives a column of those terms its estimate, and a number its centre.
func (e *Equation) Set(column Column, estimate, centre float64) {
	part := &e.Parts[column.Term]
	if !column.Sparse() {
		part.Estimate, part.Centre = estimate, centre
	} else if at, ok := slices.BinarySearch(part.Levels, ring.Tuple(column.Values)); ok {
		part.Estimates[at] = estimate
	}
}
