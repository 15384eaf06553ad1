package query

import (
	"strconv"
	"strings"

	"github.com/cofactor/cofactor/table"
)

// String writes a checked expression over one table so that it parses to the
// same thing. Expressions that differ only in spelling give the same string.
func (e *Expr) String() string {
	var b strings.Builder
	e.write(&b)
	return b.String()
}

func (e *Expr) write(b *strings.Builder) {
	list := func(open, between, end string, args []*Expr) {
		b.WriteString(open)
		for i, arg := range args {
			if i > 0 {
				b.WriteString(between)
			}
			arg.write(b)
		}
		b.WriteString(end)
	}
	switch e.op {
	case opColumn:
		b.WriteString(enclose(e.chars, `"`))
	case opLiteral:
		b.WriteString(e.literal())
	case opCast:
		e.args[0].write(b)
	case opNegate:
		list("(-", "", ")", e.args)
	case "NOT":
		list("(NOT ", "", ")", e.args)
	case opIsNull:
		list("(", "", " IS NULL)", e.args)
	case "IN":
		list("(", "", " IN ", e.args[:1])
		list("(", ", ", "))", e.args[1:])
	case "CASE":
		b.WriteString("CASE")
		for i := 0; i+1 < len(e.args); i += 2 {
			list(" WHEN ", " THEN ", "", e.args[i:i+2])
		}
		list(" ELSE ", "", " END", e.args[len(e.args)-1:])
	default:
		if 'a' <= e.op[0] && e.op[0] <= 'z' {
			list(e.op+"(", ", ", ")", e.args)
		} else {
			b.WriteString("(")
			e.writeChain(b)
			b.WriteString(")")
		}
	}
}

// chains numbers the levels of the operators that group to the left.
var chains = map[string]int{"OR": 1, "AND": 2, "+": 3, "-": 3, "*": 4, "/": 4, "%": 4}

// writeChain writes an infix operation. A chain of them stays flat, since a
// pair of parentheses for each could go over MaxDepth.
func (e *Expr) writeChain(b *strings.Builder) {
	if left := e.args[0]; chains[e.op] != 0 && chains[left.op] == chains[e.op] {
		left.writeChain(b)
	} else {
		left.write(b)
	}
	b.WriteString(" " + e.op + " ")
	e.args[1].write(b)
}

func (e *Expr) literal() string {
	switch {
	case e.Type == table.Null:
		return "NULL"
	case e.Type == table.Text:
		return enclose(e.chars, "'")
	case e.Type == table.BigInt:
		return "(" + e.chars + ")"
	case e.Type == table.Float:
		return "(" + strconv.FormatFloat(e.real, 'e', -1, 64) + ")"
	case table.Temporal(e.Type):
		return "TIMESTAMP '" + table.Spell(e.Type, e.whole) + "'"
	}
	return "(" + table.Spell(e.Type, e.whole) + ")"
}
