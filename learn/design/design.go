// Package design turns a formula's terms into the columns of a model matrix, as
// R does, and gives their sums of products from a cofactor.
package design

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/ring"
	"github.com/cofactor/cofactor/table"
)

// MaxColumns is the most columns in a model matrix: solving costs their cube.
const MaxColumns = 5000

// A Term is one of a cofactor's numbers or categories.
type Term struct {
	Name        string
	Categorical bool
	// Index is its place among the numbers, or among the categories.
	Index int
	// Type orders a category's levels.
	Type table.Type
	// Reference is the level to leave out, if not the first.
	Reference *string
	// Single is set if it is made from numbers stored in single precision.
	Single bool
}

// A Column is a number, or the indicator of a level.
type Column struct {
	Name      string
	Indicator bool
	// Index is its place among the cofactor's numbers, or in its Levels.
	Index  int
	Single bool
}

// Columns expands terms. A category loses its reference level, except that
// without an intercept the first category keeps all.
func Columns(c *ring.Cofactor, terms []Term, intercept bool) ([]Column, error) {
	var columns []Column
	spanned := intercept
	for _, term := range terms {
		if !term.Categorical {
			columns = append(columns, Column{Name: term.Name, Index: term.Index, Single: term.Single})
			continue
		}
		levels, err := term.levels(c)
		if err != nil {
			return nil, err
		}
		if spanned {
			levels = levels[1:]
		}
		for _, l := range levels {
			columns = append(columns, Column{Name: fmt.Sprintf("%s[%s]", term.Name, c.Levels[l].Value), Indicator: true, Index: l})
		}
		spanned = true
	}
	if len(columns) > MaxColumns {
		return nil, fmt.Errorf("the model has %d columns, counting each level of each category, and the limit is %d", len(columns), MaxColumns)
	}
	return columns, nil
}

// levels returns the places of a category's levels: the reference, then the rest in order.
func (t Term) levels(c *ring.Cofactor) ([]int, error) {
	var levels []int
	for l, level := range c.Levels {
		if level.Category == t.Index {
			levels = append(levels, l)
		}
	}
	slices.SortFunc(levels, func(a, b int) int { return table.CompareSpelt(t.Type, c.Levels[a].Value, c.Levels[b].Value) })
	values := make([]string, len(levels))
	for i, l := range levels {
		if values[i] = c.Levels[l].Value; !utf8.ValidString(values[i]) {
			return nil, fmt.Errorf("%s has the level %q, which is not UTF-8 text: save its table in UTF-8", t.Name, values[i])
		}
	}
	if len(levels) == 1 {
		return nil, fmt.Errorf("%s is %q in every row of the join, and a category needs two levels or more; take it out of the formula", t.Name, values[0])
	}
	if t.Reference == nil {
		return levels, nil
	}
	at := slices.Index(values, *t.Reference)
	if at < 0 {
		return nil, fmt.Errorf("%s has no level %q in the join; its levels start with %s", t.Name, *t.Reference, strings.Join(values[:min(len(values), 10)], ", "))
	}
	return slices.Concat(levels[at:at+1], levels[:at], levels[at+1:]), nil
}

// Pilot returns what was subtracted from the column before it was summed.
func (a Column) Pilot(c *ring.Cofactor) float64 {
	if a.Indicator {
		return 0
	}
	return c.Pilots[a.Index]
}

// Scale returns the sum of squares that the column's rounding errors are in proportion to.
func (a Column) Scale(c *ring.Cofactor) float64 {
	if a.Indicator {
		return a.Sum(c).Hi
	}
	return c.Scales[a.Index]
}

// Sum returns the sum of the column less its pilot.
func (a Column) Sum(c *ring.Cofactor) dd.Float {
	if a.Indicator {
		return c.Levels[a.Index].Sums[0]
	}
	return c.Moment(0, 1+a.Index)
}

// Product returns the sum of the products of two columns, each less its pilot.
func Product(c *ring.Cofactor, a, b Column) dd.Float {
	switch {
	case a.Indicator && b.Indicator:
		return c.Pair(a.Index, b.Index)
	case a.Indicator:
		return c.Levels[a.Index].Sums[1+b.Index]
	case b.Indicator:
		return c.Levels[b.Index].Sums[1+a.Index]
	}
	return c.Moment(1+a.Index, 1+b.Index)
}
