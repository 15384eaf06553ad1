package query

import (
	"slices"

	"github.com/cofactor/cofactor/table"
)

// A Variable is a set of columns, at most one of each table, that must be equal.
type Variable struct {
	Columns []Ref
	// Type is the type that they are compared in.
	Type table.Type
}

// An Equation joins two tables on an expression over each.
type Equation struct {
	Left, Right *Expr
	Type        table.Type
}

// An Outer says which rows of a table a LEFT JOIN pairs with a row of its left side.
type Outer struct {
	// Filters are over the table, as is the Right of each equation.
	Filters   []*Expr
	Equations []Equation

	on    []*Expr
	inner bool // A later join drops the rows that it pads.
}

// Conjuncts returns the conditions that e joins by AND.
func (e *Expr) Conjuncts() []*Expr { return e.flatten("AND") }

func (e *Expr) flatten(op string) []*Expr {
	if e.op != op {
		return []*Expr{e}
	}
	return append(e.args[0].flatten(op), e.args[1].flatten(op)...)
}

// require adds a condition: equalities across tables join them, and the rest filter.
func (j *Join) require(condition *Expr) {
	for _, e := range condition.Conjuncts() {
		switch equation, ok := e.equation(); {
		case len(e.Tables()) > 0:
			j.Filters[e.Tables()[0]] = append(j.Filters[e.Tables()[0]], e)
		case e.Tables() != nil:
			j.Filters[0] = append(j.Filters[0], e)
		case ok && equation.Left.op == opColumn && equation.Right.op == opColumn:
			a, b := (&scope{tables: j.Tables}).comparable(e.span, equation.Left.refs, equation.Right.refs)
			j.equate(a.refs[0], b.refs[0])
		case ok && !j.padded(equation.Left) && !j.padded(equation.Right) && equation.comparable():
			j.Equations = append(j.Equations, equation)
		default:
			j.Conditions = append(j.Conditions, e)
		}
	}
}

// equation returns the sides of an equality, if each is over one table.
func (e *Expr) equation() (q Equation, ok bool) {
	if e.op != "=" {
		return q, false
	}
	q.Left, q.Right = e.args[0].Bare(), e.args[1].Bare()
	q.Type = keyType(q.Left.Type, q.Right.Type)
	return q, len(q.Left.Tables()) > 0 && len(q.Right.Tables()) > 0
}

func (q Equation) comparable() bool {
	_, ok := common(q.Left.Type, q.Right.Type)
	return ok
}

func (j *Join) padded(e *Expr) bool {
	outer := j.Tables[e.Tables()[0]].Outer
	return outer != nil && !outer.inner
}

// comparable returns two columns, if they can be joined.
func (s *scope) comparable(at span, a, b []Ref) (x, y *Expr) {
	x, y = s.column(at, a), s.column(at, b)
	if !(Equation{Left: x, Right: y}).comparable() {
		at.failType("cannot join %s, which holds %s, to %s, which holds %s%s", s.qualified(a[0]), table.Holds(x.Type), s.qualified(b[0]), table.Holds(y.Type), because(x.doubt+y.doubt))
	}
	return x, y
}

// equate joins on two columns. Since a missing key matches nothing, a LEFT JOIN
// of either one's table becomes an inner join.
func (j *Join) equate(a, b Ref) {
	for _, r := range []Ref{a, b} {
		if outer := j.Tables[r.Table].Outer; outer != nil && !outer.inner {
			outer.inner = true
			for _, e := range outer.on {
				j.require(e)
			}
		}
	}
	class := []Ref{a, b}
	j.equal = slices.DeleteFunc(j.equal, func(other []Ref) bool {
		overlaps := slices.Contains(other, a) || slices.Contains(other, b)
		if overlaps {
			class = append(class, other...)
		}
		return overlaps
	})
	slices.SortFunc(class, func(a, b Ref) int { return slices.Compare([]int{a.Table, a.Column}, []int{b.Table, b.Column}) })
	j.equal = append(j.equal, slices.Compact(class))
}

// bindOuter sorts the conditions of each LEFT JOIN that is still one.
func (j *Join) bindOuter() {
	for t, occurrence := range j.Tables {
		outer := occurrence.Outer
		if outer == nil || outer.inner {
			j.Tables[t].Outer = nil
			continue
		}
		own := func(e *Expr) bool { return slices.Contains(e.Tables(), t) }
		for _, e := range outer.on {
			switch q, ok := e.equation(); {
			case own(e) || e.Tables() != nil && len(e.Tables()) == 0:
				outer.Filters = append(outer.Filters, e)
			case e.Tables() != nil:
				outer.Equations = append(outer.Equations, Equation{e, &Expr{op: opLiteral, Type: table.Bool, whole: 1}, table.Bool})
			case ok && q.comparable() && own(q.Right):
				outer.Equations = append(outer.Equations, q)
			case ok && q.comparable() && own(q.Left):
				outer.Equations = append(outer.Equations, Equation{q.Right, q.Left, q.Type})
			default:
				e.fail("in a LEFT JOIN, a condition across tables must be an equality between %s and one table before it", occurrence.Name)
			}
		}
	}
}

// bindVariables keeps one column of each table in a class, and filters on the rest.
func (j *Join) bindVariables() {
	for _, class := range j.equal {
		var v Variable
		for i, r := range class {
			e := j.scope.column(span{}, []Ref{r})
			if i > 0 && class[i-1].Table == r.Table {
				j.Filters[r.Table] = append(j.Filters[r.Table], Apply("=", j.scope.column(span{}, class[i-1:i]), e))
				continue
			}
			v.Columns, v.Type = append(v.Columns, r), keyType(v.Type, e.Type)
		}
		j.Variables = append(j.Variables, v)
	}
}

// keyType returns the type in which keys are compared. That is the narrower,
// since a value that the narrower cannot hold matches nothing.
func keyType(a, b table.Type) table.Type {
	if a == table.Null || b == table.Null {
		return max(a, b)
	}
	return min(a, b)
}

// IsKey reports whether the join compares this column with another table's.
func (j *Join) IsKey(r Ref) bool {
	is := func(e *Expr) bool { return slices.Contains(e.refs, r) }
	return slices.ContainsFunc(j.equal, func(class []Ref) bool { return slices.Contains(class, r) }) ||
		slices.ContainsFunc(j.Tables, func(t Table) bool {
			return t.Outer != nil && slices.ContainsFunc(t.Outer.Equations, func(q Equation) bool { return is(q.Left) || is(q.Right) })
		})
}
