package maintain

import (
	"maps"
	"slices"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/ring"
	"github.com/cofactor/cofactor/table/segment"
)

// A shape is what maintenance must know of a job. Tables go by their places in the
// state, and columns by their places in their tables.
type shape struct {
	occurrences []occurrence
	// rules are the steps that make a footprint's joined rows true ones.
	rules []step
	// required lists the tables that every joined row has a row of, outside any subquery.
	required []int

	numbers int
	// indicators says of each category whether its columns hold only zeros and ones.
	indicators []bool
	weighted   bool
}

// An occurrence is one mention of a table.
type occurrence struct {
	table int
	named map[int]bool
	// route leads from some of its rows to all that they join.
	route []step
}

func newShape(m *proto.Maintained) (*shape, error) {
	s := &shape{weighted: m.Weights != ""}
	r := &router{s, m.Tables, map[*proto.Source]member{}}
	join, err := query.ParseJoin(m.From, m.Where, r)
	if err == nil && s.weighted {
		_, err = join.Number(m.Weights)
	}
	if err != nil {
		return nil, err
	}
	for i, member := range r.level(join).members {
		t := join.Tables[i]
		if _, derived := r.derived[t.Source]; !derived && t.Outer == nil {
			s.required = append(s.required, s.occurrences[member.anchor].table)
		}
	}
	terms, err := parseTerms(m.Formula, join)
	for _, term := range terms {
		if len(term.Categories()) > 0 {
			s.indicators = append(s.indicators, term.Number() == nil)
		} else {
			s.numbers++
		}
	}
	return s, err
}

// parseTerms returns a formula's label, terms and absorbed effects. A column that
// it names only to take it away, as in y ~ . - id, does not count as named.
func parseTerms(text string, join *query.Join) ([]*query.Term, error) {
	var named []map[int]bool
	for _, t := range join.Tables {
		named = append(named, maps.Clone(t.Named))
	}
	formula, err := query.ParseFormula(text, join)
	if err != nil {
		return nil, err
	}
	terms := slices.Concat([]*query.Term{formula.Label}, formula.Terms, formula.Absorbed)
	for i, t := range join.Tables {
		maps.DeleteFunc(t.Named, func(c int, _ bool) bool { return !named[i][c] })
	}
	for _, term := range terms {
		for _, f := range term.Factors {
			if _, err := join.ParseList(f.Name); err != nil { // Then every column that the text names is kept.
				_, err = query.ParseFormula(text, join)
				return terms, err
			}
		}
	}
	return terms, nil
}

// lay chooses the columns that new tables store, and their indexes.
func (s *shape) lay(tables []*proto.StoredTable) {
	steps := slices.Clone(s.rules)
	for _, o := range s.occurrences {
		t := tables[o.table]
		for c := range o.named {
			t.Columns = append(t.Columns, uint32(c))
		}
		slices.Sort(t.Columns)
		t.Columns, steps = slices.Compact(t.Columns), append(steps, o.route...)
	}
	for _, step := range steps {
		segment.AddIndex(tables[s.occurrences[step.to].table], step.key)
	}
}

// divisible returns the largest table that the join is linear in, or -1.
func (s *shape) divisible(size func(table int) int64) int {
	best := -1
	for _, place := range s.required {
		others := slices.DeleteFunc(slices.Clone(s.occurrences), func(o occurrence) bool { return o.table != place })
		if len(others) == 1 && (best < 0 || size(place) > size(best)) {
			best = place
		}
	}
	return best
}

// own returns the part of a cofactor that is the label's and the terms'.
func (s *shape) own(c *ring.Cofactor) *ring.Cofactor {
	return c.Select(s.numbers, func(l int) bool { return c.Levels[l].Category < len(s.indicators) })
}
