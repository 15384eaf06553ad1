package maintain

import (
	"slices"
	"strings"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/query"
)

// A step goes from some rows of one occurrence to the rows of another whose key
// equals their columns. With no key it goes to all the rows.
type step struct {
	from, to     int
	columns, key []uint32
	// grouping makes missing values equal.
	grouping bool
}

// A member is a table or a subquery of a join. Steps reach a subquery through its
// anchor, a table inside it, and the shape's rules bring the rest of it along.
type member struct {
	anchor int
	// columns gives the anchor's column for each of the member's that is just that.
	columns map[int]uint32
	inside  []int // Its occurrences.
}

// A router works out a shape's steps. It is the catalog that the job is parsed with.
type router struct {
	*shape
	tables  []*proto.StoredTable
	derived map[*proto.Source]member
}

func (r *router) Names() (names []string) {
	for _, t := range r.tables {
		names = append(names, t.Name)
	}
	return names
}

func (r *router) Inspect(name string) (*proto.Source, error) {
	return r.tables[slices.Index(r.Names(), name)].Source, nil
}

// Derive describes a subquery, and adds the rules that keep its groups whole.
func (r *router) Derive(q *query.Subquery) (*proto.Source, error) {
	j, err := query.ParseJoin(q.From, q.Where, r)
	if err != nil {
		return nil, err
	}
	selection, err := j.ParseSelect(q, false)
	if err != nil {
		return nil, err
	}
	l := r.level(j)
	// The anchor is the table with the most of the groups' columns.
	anchor, groups := -1, step{}
	for m, t := range j.Tables {
		own := step{from: l.members[m].anchor, to: l.members[m].anchor, grouping: true}
		for _, group := range selection.Groups {
			if ref, ok := group.Column(); ok && ref.Table == m {
				l.equate(&own, ref, ref)
			}
		}
		if t.Outer == nil && (anchor < 0 || len(own.key) > len(groups.key)) {
			anchor, groups = m, own
		}
	}
	if r.rules = append(r.rules, l.route(anchor)...); !selection.Repeated {
		r.rules = append(r.rules, groups)
	}
	source, whole := &proto.Source{Path: q.Text}, member{anchor: groups.to, columns: map[int]uint32{}}
	for m, t := range j.Tables {
		source.Rows, whole.inside = max(source.Rows, t.Source.Rows), append(whole.inside, l.members[m].inside...)
	}
	for c, item := range selection.Items {
		source.Columns = append(source.Columns, &proto.Column{Name: item.Name, Type: item.Type, Single: item.Single, Settled: true})
		for g, group := range selection.Groups {
			ref, plain := group.Column()
			if column, ok := l.members[anchor].columns[ref.Column]; ok && plain && ref.Table == anchor && strings.Trim(item.Expression, `"`) == query.Slot(g) {
				whole.columns[c] = column
			}
		}
	}
	r.derived[source] = whole
	return source, nil
}

// A level is the job's join, or a subquery's.
type level struct {
	*query.Join
	members []member
}

// level adds a join's occurrences, takes their routes on across it, and adds the
// rules that give the left side of a LEFT JOIN all its matches.
func (r *router) level(j *query.Join) level {
	l := level{Join: j}
	for _, t := range j.Tables {
		m, derived := r.derived[t.Source]
		if !derived {
			m = member{len(r.occurrences), map[int]uint32{}, []int{len(r.occurrences)}}
			for c := range t.Source.Columns {
				m.columns[c] = uint32(c)
			}
			place := slices.IndexFunc(r.tables, func(stored *proto.StoredTable) bool { return stored.Source == t.Source })
			r.occurrences = append(r.occurrences, occurrence{table: place, named: t.Named})
		}
		l.members = append(l.members, m)
	}
	for m, t := range j.Tables {
		route := l.route(m)
		for _, o := range l.members[m].inside {
			r.occurrences[o].route = append(r.occurrences[o].route, route...)
		}
		if t.Outer == nil {
			continue
		}
		var steps []step
		for left := range m {
			steps = append(steps, l.step(left, m, t.Outer))
		}
		r.rules = append(r.rules, slices.MaxFunc(steps, func(a, b step) int { return len(a.key) - len(b.key) }))
	}
	return l
}

// route returns steps from one member to all that are not outer. Each is on the
// longest key to be had, which makes a join tree if there is one. A step never
// goes rightwards over a LEFT JOIN, so what it starts from is never padding.
func (l level) route(start int) (steps []step) {
	for reached := []int{start}; ; {
		var best step
		var least []int64
		next, wanted := -1, false
		for _, from := range reached {
			for to, t := range l.Tables {
				s := l.step(from, to, l.Tables[from].Outer)
				if slices.Contains(reached, to) || t.Outer != nil && s.key == nil {
					continue
				}
				cost := []int64{-int64(len(s.key)), t.Source.Rows, l.Tables[from].Source.Rows}
				if wanted = wanted || t.Outer == nil; next < 0 || slices.Compare(cost, least) < 0 {
					next, best, least = to, s, cost
				}
			}
		}
		if !wanted {
			return steps
		}
		reached, steps = append(reached, next), append(steps, best)
	}
}

// step returns the step between two members on the join's variables, or on the
// conditions of a LEFT JOIN whose right side is one of them.
func (l level) step(from, to int, outer *query.Outer) step {
	s := step{from: l.members[from].anchor, to: l.members[to].anchor}
	equate := func(refs ...query.Ref) {
		a := slices.IndexFunc(refs, func(r query.Ref) bool { return r.Table == from })
		b := slices.IndexFunc(refs, func(r query.Ref) bool { return r.Table == to })
		if min(a, b) >= 0 {
			l.equate(&s, refs[a], refs[b])
		}
	}
	for _, v := range l.Variables {
		equate(v.Columns...)
	}
	for i := 0; outer != nil && i < len(outer.Equations); i++ {
		left, plain := outer.Equations[i].Left.Column()
		if right, ok := outer.Equations[i].Right.Column(); ok && plain {
			equate(left, right)
		}
	}
	return s
}

// equate adds two columns to a step, if both are their anchors'. Its key stays in order.
func (l level) equate(s *step, from, to query.Ref) {
	column, known := l.members[from.Table].columns[from.Column]
	key, ok := l.members[to.Table].columns[to.Column]
	if at, repeated := slices.BinarySearch(s.key, key); ok && known && !repeated {
		s.columns, s.key = slices.Insert(s.columns, at, column), slices.Insert(s.key, at, key)
	}
}
