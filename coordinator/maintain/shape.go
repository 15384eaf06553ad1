package maintain

import (
	"cmp"
	"errors"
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
	// The join is empty if one of the required tables is.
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

// A step goes from some rows of one occurrence to the rows of another whose key
// equals their columns. With no key it goes to all the rows.
type step struct {
	from, to     int
	columns, key []uint32
	// grouping makes missing values equal.
	grouping bool
}

// stored is a state's tables as a catalog.
type stored []*proto.StoredTable

func (s stored) Names() (names []string) {
	for _, t := range s {
		names = append(names, t.Name)
	}
	return names
}

func (s stored) Inspect(name string) (*proto.Source, error) {
	return s[slices.Index(s.Names(), name)].Source, nil
}

func (s stored) Derive(*query.Subquery) (*proto.Source, error) {
	return nil, errors.New("a subquery cannot be maintained yet")
}

func newShape(m *proto.Maintained) (*shape, error) {
	join, err := query.ParseJoin(m.From, m.Where, stored(m.Tables))
	if err != nil {
		return nil, err
	}
	formula, err := query.ParseFormula(m.Formula, join)
	if err != nil {
		return nil, err
	}
	s := &shape{weighted: m.Weights != ""}
	for _, term := range slices.Concat([]*query.Term{formula.Label}, formula.Terms) {
		if len(term.Categories()) > 0 {
			s.indicators = append(s.indicators, term.Number() == nil)
		} else {
			s.numbers++
		}
	}
	for _, t := range join.Tables {
		place := slices.IndexFunc(m.Tables, func(stored *proto.StoredTable) bool { return stored.Source == t.Source })
		s.occurrences, s.required = append(s.occurrences, occurrence{table: place, named: t.Named}), append(s.required, place)
	}
	for start := range s.occurrences {
		reached := []int{start}
		for len(reached) < len(join.Tables) {
			var steps []step
			for _, from := range reached {
				for to := range join.Tables {
					next := step{from: from, to: to}
					for _, v := range join.Variables {
						a := slices.IndexFunc(v.Columns, func(r query.Ref) bool { return r.Table == from })
						b := slices.IndexFunc(v.Columns, func(r query.Ref) bool { return r.Table == to })
						if min(a, b) >= 0 {
							at, _ := slices.BinarySearch(next.key, uint32(v.Columns[b].Column))
							next.columns, next.key = slices.Insert(next.columns, at, uint32(v.Columns[a].Column)), slices.Insert(next.key, at, uint32(v.Columns[b].Column))
						}
					}
					if !slices.Contains(reached, to) {
						steps = append(steps, next)
					}
				}
			}
			best := slices.MinFunc(steps, func(a, b step) int {
				return cmp.Or(len(b.key)-len(a.key), cmp.Compare(join.Tables[a.to].Source.Rows, join.Tables[b.to].Source.Rows))
			})
			reached, s.occurrences[start].route = append(reached, best.to), append(s.occurrences[start].route, best)
		}
	}
	return s, nil
}

// lay chooses the columns that new tables store, and their indexes.
func (s *shape) lay(tables []*proto.StoredTable) {
	steps := slices.Clone(s.rules)
	for _, o := range s.occurrences {
		t := tables[o.table]
		for c := range maps.Keys(o.named) {
			if t.Source.Columns[c].Problem == "" {
				t.Columns = append(t.Columns, uint32(c))
			}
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
