package query

import (
	"fmt"
	"slices"

	"github.com/cofactor/cofactor/table"
)

// Constant returns a number.
func Constant(x float64) *Expr { return &Expr{op: opLiteral, Type: table.Float, real: x} }

func integer(n int64) *Expr { return &Expr{op: opLiteral, Type: table.Int, whole: n} }

// Apply returns an operation on checked expressions, whose types must suit it.
func Apply(op string, args ...*Expr) *Expr {
	e := &Expr{op: op, args: args, Type: table.Bool}
	if at := slices.IndexFunc(args, func(arg *Expr) bool { return arg.text != "" }); at >= 0 {
		e.span = args[at].span
	}
	return e.settle()
}

// Float returns e, which is not text, as a number.
func (e *Expr) Float() *Expr { return numeric(e) }

// Present returns whether e has a value.
func (e *Expr) Present() *Expr { return Apply("NOT", Apply(opIsNull, e.Bare())) }

// Typed returns e as the user typed it, or the first part of it that they did.
func (e *Expr) Typed() string { return e.typed() }

// Bare returns e without the casts that its place in a larger expression gave it.
func (e *Expr) Bare() *Expr {
	for e.op == opCast {
		e = e.args[0]
	}
	return e
}

// Column returns the column that e is, if it is one.
func (e *Expr) Column() (r Ref, ok bool) {
	if e = e.Bare(); e.op != opColumn {
		return r, false
	}
	return e.refs[0], true
}

// Identity returns a string that only expressions with the same values share.
func (e *Expr) Identity() string {
	if tables := e.Tables(); tables != nil {
		return fmt.Sprint(slices.Sorted(slices.Values(tables)), e)
	}
	return e.Over((*Expr).Identity)
}

// Touches returns the tables that e's columns are taken from.
func (e *Expr) Touches() (tables []int) {
	e.walk(func(leaf *Expr) {
		if leaf.op == opColumn && !slices.Contains(tables, leaf.refs[0].Table) {
			tables = append(tables, leaf.refs[0].Table)
		}
	})
	return tables
}

// Over writes e with a named column in place of each largest part that is over one table.
func (e *Expr) Over(name func(part *Expr) string) string {
	return e.replace(func(part *Expr) *Expr {
		if len(part.Tables()) == 0 {
			return nil
		}
		return &Expr{op: opColumn, chars: name(part.Bare())}
	}).String()
}

// replace returns a copy of e with each outermost part for which by returns something.
func (e *Expr) replace(by func(part *Expr) *Expr) *Expr {
	if other := by(e); other != nil {
		return other
	}
	copied := *e
	copied.args = make([]*Expr, len(e.args))
	for i, arg := range e.args {
		copied.args[i] = arg.replace(by)
	}
	return &copied
}

// ByTable joins with an operator those of some expressions that one table can compute.
func ByTable(op string, operands []*Expr) (parts []*Expr) {
	var homes [][]int
	for _, e := range operands {
		tables := e.Tables()
		lacks := func(t int) bool { return !slices.Contains(tables, t) }
		at := slices.IndexFunc(homes, func(home []int) bool {
			return tables != nil && home != nil && (len(tables) == 0 || len(home) == 0 || len(slices.DeleteFunc(slices.Clone(home), lacks)) > 0)
		})
		switch {
		case at < 0:
			parts, homes = append(parts, e), append(homes, tables)
			continue
		case len(homes[at]) == 0:
			homes[at] = tables
		case len(tables) > 0:
			homes[at] = slices.DeleteFunc(homes[at], lacks)
		}
		parts[at] = Apply(op, parts[at], e)
	}
	return parts
}

// Combine joins expressions with an associative operator, each table's together. It returns nil for none.
func Combine(op string, operands []*Expr) (e *Expr) {
	for i, part := range ByTable(op, operands) {
		if i == 0 {
			e = part
		} else {
			e = Apply(op, e, part)
		}
	}
	return e
}

// A Monomial is a number times some atoms: expressions that are over one table, or no sum of products.
type Monomial struct {
	Coefficient float64
	Atoms       []*Expr
}

// maxMonomials bounds a polynomial. Its sums of products cost the square.
const maxMonomials = 256

// Polynomial writes a number as a sum of monomials.
func (e *Expr) Polynomial() []Monomial {
	whole := []Monomial{{1, []*Expr{numeric(e.Bare())}}}
	if x, ok := e.constant(); ok {
		return []Monomial{{x, nil}}
	}
	// A date beside a timestamp counts seconds, which alone it would not.
	if e = e.Bare(); e.Tables() != nil || slices.ContainsFunc(e.args, func(arg *Expr) bool { return arg.op == opCast && arg.args[0].op == opCast }) {
		return whole
	}
	var sum []Monomial
	minus := []Monomial{{-1, nil}}
	switch e.op {
	case opNegate:
		sum = times(minus, e.args[0].Polynomial())
	case "+":
		sum = append(e.args[0].Polynomial(), e.args[1].Polynomial()...)
	case "-":
		sum = append(e.args[0].Polynomial(), times(minus, e.args[1].Polynomial())...)
	case "*":
		sum = times(e.args[0].Polynomial(), e.args[1].Polynomial())
	case "/":
		if e.args[1].Tables() != nil {
			sum = times(e.args[0].Polynomial(), Apply("/", Constant(1), e.args[1]).Polynomial())
		}
	case "^", "pow", "power":
		if n, _ := e.args[1].constant(); n >= 1 && n <= 100 && n == float64(int(n)) {
			base := e.args[0].Polynomial()
			for sum = base; n > 1 && len(sum) <= maxMonomials; n-- {
				sum = times(sum, base)
			}
		}
	}
	if sum == nil || len(sum) > maxMonomials {
		return whole
	}
	return sum
}

// Summands returns numbers that add up to e, each over one table where that can be.
// A product across tables stays as it was typed, since its monomials may cancel.
func (e *Expr) Summands() (summands []*Expr) {
	for _, m := range e.Polynomial() {
		summands = append(summands, m.Expr())
	}
	switch e = e.Bare(); {
	case !slices.ContainsFunc(summands, func(s *Expr) bool { return s.Tables() == nil }):
		return summands
	case len(summands) == 1 || e.op != "+" && e.op != "-":
		return []*Expr{numeric(e)}
	}
	summands = e.args[0].Summands()
	for _, s := range e.args[1].Summands() {
		if e.op == "-" {
			s = Apply(opNegate, s)
		}
		summands = append(summands, s)
	}
	return summands
}

func (e *Expr) is(x float64) bool {
	y, ok := e.constant()
	return ok && x == y
}

func (e *Expr) constant() (x float64, ok bool) {
	if e = e.Bare(); e.Type == table.Int {
		return float64(e.whole), e.op == opLiteral
	}
	return e.real, e.op == opLiteral && e.Type == table.Float
}

func times(a, b []Monomial) (product []Monomial) {
	places := map[string]int{}
	for _, x := range a {
		for _, y := range b {
			m := Monomial{x.Coefficient * y.Coefficient, slices.Concat(x.Atoms, y.Atoms)}
			identities := make([]string, len(m.Atoms))
			for i, atom := range m.Atoms {
				identities[i] = atom.Identity()
			}
			slices.Sort(identities)
			key := fmt.Sprintf("%q", identities)
			if at, ok := places[key]; ok {
				product[at].Coefficient += m.Coefficient
			} else if places[key], product = len(product), append(product, m); len(product) > maxMonomials {
				return product
			}
		}
	}
	return product
}

// Expr returns the monomial as an expression.
func (m Monomial) Expr() *Expr {
	if m.Coefficient == 1 && m.Atoms != nil {
		return Combine("*", m.Atoms)
	}
	return Combine("*", append(slices.Clone(m.Atoms), Constant(m.Coefficient)))
}
