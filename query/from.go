package query

import (
	"slices"
	"strings"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// MaxTables is the most tables in a join.
const MaxTables = 100

// A Catalog offers tables by name.
type Catalog interface {
	Names() []string
	Inspect(name string) (*proto.Source, error)
}

// A Join is an inner join with a filter on each table.
type Join struct {
	Tables []Table
	// Filters holds the conditions on each table.
	Filters   [][]*Expr
	Variables []Variable

	scope   *scope
	catalog Catalog
	equal   [][]Ref
}

// A Variable is a set of columns, at most one of each table, that must be equal.
type Variable struct {
	Columns []Ref
	// Type is the type that they are compared in.
	Type table.Type
}

// ParseJoin checks a FROM clause and a WHERE condition, which may be empty. If
// it fails, the Join still lists the tables that were opened.
func ParseJoin(from, where string, catalog Catalog) (j *Join, err error) {
	j = &Join{catalog: catalog}
	defer catch(&err)
	l := newLexer(from)
	j.scope = j.list(l)
	l.expectEnd()
	if strings.TrimSpace(where) != "" {
		l = newLexer(where)
		e := l.expression()
		l.expectEnd()
		j.require(condition(j.scope.check(e)))
	}
	j.bindVariables()
	return j, nil
}

func (j *Join) list(l *lexer) *scope {
	s := j.joined(l)
	for l.accept(",") {
		right := j.joined(l)
		s = newScope(j.Tables, slices.Concat(s.columns, right.columns))
	}
	return s
}

func (j *Join) joined(l *lexer) *scope {
	left := j.operand(l)
	for {
		at := l.span
		natural := l.accept("NATURAL")
		if l.is("LEFT", "RIGHT", "FULL", "OUTER", "SEMI", "ANTI", "ASOF", "POSITIONAL") {
			l.fail("%s JOIN is not supported yet, only inner joins are", strings.ToUpper(l.typed()))
		}
		cross := !natural && l.accept("CROSS")
		if inner := !cross && l.accept("INNER"); !natural && !cross && !inner && !l.is("JOIN") {
			return left
		}
		l.expect("JOIN")
		right := j.operand(l)
		both := newScope(j.Tables, slices.Concat(left.columns, right.columns))
		switch {
		case cross:
			left = both
		case natural:
			left = j.using(left, right, sharedNames(at, left, right))
		case l.accept("USING"):
			left = j.using(left, right, l.names())
		case l.accept("ON"):
			j.require(condition(both.check(l.expression())))
			left = both
		default:
			l.expected("USING (columns) or ON")
		}
	}
}

func (l *lexer) names() (names []token) {
	l.expect("(")
	for more := true; more; more = l.accept(",") {
		if l.kind != nameToken {
			l.expected("a column")
		}
		names = append(names, l.next())
	}
	l.expect(")")
	return names
}

func sharedNames(at span, left, right *scope) (names []token) {
	for _, refs := range right.columns {
		if name := right.describe(refs[0]).Name; len(left.find(name, -1, false)) > 0 {
			names = append(names, token{span: at, parts: []string{name}})
		}
	}
	if names == nil {
		at.fail("the two sides of this NATURAL JOIN share no column; use ON, or CROSS JOIN for every pair of rows")
	}
	return names
}

func (j *Join) operand(l *lexer) *scope {
	defer l.descend()()
	if l.accept("(") {
		if l.is("SELECT") {
			l.fail("subqueries are not supported yet")
		}
		s := j.list(l)
		l.expect(")")
		return s
	}
	if l.kind != nameToken || l.is("FROM", "SELECT", "JOIN") {
		l.expected("a table")
	}
	at := l.next()
	t := j.open(at)
	if explicit := l.accept("AS"); explicit || l.kind == nameToken && !l.is(keywords...) {
		if l.kind != nameToken || len(l.parts) > 1 {
			l.expected("an alias")
		}
		at = l.next()
		t.Name = at.parts[0]
	}
	if slices.ContainsFunc(j.Tables, func(other Table) bool { return strings.EqualFold(other.Name, t.Name) }) {
		at.fail("%s names two tables of the join; give one an alias", t.Name)
	} else if len(j.Tables) == MaxTables {
		at.fail("the join is over the limit of %d tables", MaxTables)
	}
	j.Tables, j.Filters = append(j.Tables, t), append(j.Filters, nil)
	return tableScope(j.Tables)
}

func (j *Join) open(at token) Table {
	name, names := strings.Join(at.parts, "."), j.catalog.Names()
	if !slices.Contains(names, name) {
		switch like := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !strings.EqualFold(n, name) }); len(like) {
		case 0:
			at.fail("there is no table %s in --data%s", name, suggest(name, names))
		case 1:
			name = like[0]
		default:
			at.fail("%s is ambiguous: it could be %s", name, strings.Join(like, " or "))
		}
	}
	source, err := j.catalog.Inspect(name)
	if err != nil {
		panic(failure{err})
	}
	return Table{name, source, map[int]bool{}}
}

// using joins two sides on the named columns, which become one.
func (j *Join) using(left, right *scope, names []token) *scope {
	columns, taken := slices.Clone(left.columns), map[int]bool{}
	for _, name := range names {
		a, _ := left.place(name)
		b, _ := right.place(name)
		if !taken[b] {
			j.equate(right, name.span, columns[a][0], right.columns[b][0])
			columns[a], taken[b] = slices.Concat(columns[a], right.columns[b]), true
		}
	}
	for b, refs := range right.columns {
		if !taken[b] {
			columns = append(columns, refs)
		}
	}
	return newScope(j.Tables, columns)
}

// require adds a condition: equalities across tables join them, and the rest filter.
func (j *Join) require(e *Expr) {
	switch tables := e.Tables(); {
	case e.op == "AND":
		j.require(e.args[0])
		j.require(e.args[1])
	case len(tables) > 0:
		j.Filters[tables[0]] = append(j.Filters[tables[0]], e)
	case tables != nil:
		j.Filters[0] = append(j.Filters[0], e)
	case e.op == "=" && e.args[0].bare().op == opColumn && e.args[1].bare().op == opColumn:
		j.equate(&scope{tables: j.Tables}, e.span, e.args[0].bare().refs[0], e.args[1].bare().refs[0])
	default:
		e.fail("a condition across tables must be an equality of two columns; others are not supported yet")
	}
}

func (e *Expr) bare() *Expr {
	if e.op == opCast {
		return e.args[0]
	}
	return e
}

func (j *Join) equate(s *scope, at span, a, b Ref) {
	x, y := s.column(at, []Ref{a}), s.column(at, []Ref{b})
	if _, ok := common(x.Type, y.Type); !ok {
		at.failType("cannot join %s, which holds %s, to %s, which holds %s%s", s.qualified(a), table.Holds(x.Type), s.qualified(b), table.Holds(y.Type), because(x.doubt+y.doubt))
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

// bindVariables keeps one column of each table in a class, and filters on the rest.
func (j *Join) bindVariables() {
	for _, class := range j.equal {
		var v Variable
		for i, r := range class {
			e := j.scope.column(span{}, []Ref{r})
			if i > 0 && class[i-1].Table == r.Table {
				equal := &Expr{op: "=", args: []*Expr{j.scope.column(span{}, class[i-1:i]), e}, Type: table.Bool}
				equal.compare()
				j.Filters[r.Table] = append(j.Filters[r.Table], equal)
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
	return slices.ContainsFunc(j.equal, func(class []Ref) bool { return slices.Contains(class, r) })
}

// TablesIn returns those of a catalog's names that a FROM clause may use, without
// opening any. It stops at a fault in the text, as [ParseJoin] would.
func TablesIn(from string, names []string) (used []string) {
	defer catch(new(error))
	for l, operand, using := newLexer(from), true, false; l.kind != endToken; l.next() {
		for _, name := range names {
			if operand && l.kind == nameToken && strings.EqualFold(name, strings.Join(l.parts, ".")) && !slices.Contains(used, name) {
				used = append(used, name)
			}
		}
		using = l.is("USING") || using && !l.is(")")
		operand = !using && l.is("JOIN", ",", "(")
	}
	return used
}
