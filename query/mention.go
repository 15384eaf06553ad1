package query

import (
	"github.com/cofactor/cofactor/proto"
)

// A Mention is a column as an expression names it.
type Mention struct {
	// Table is empty unless the name has that part.
	Table string
	*proto.Column
	Ref Ref
}

// Mentions returns the columns that the text of an expression names.
func (j *Join) Mentions(text string) (mentions []Mention, err error) {
	defer catch(&err)
	newLexer(text).expression().walk(func(e *Expr) {
		if e.op != opColumn {
			return
		}
		ref := j.scope.resolve(e.name)[0]
		m := Mention{Column: j.scope.describe(ref), Ref: ref}
		if _, within := j.scope.place(e.name); within >= 0 {
			m.Table = j.Tables[within].Name
		}
		mentions = append(mentions, m)
	})
	return mentions, nil
}

// Detached returns a join in which expressions can be checked, given only the
// columns that they mention. Column c of its one table is mention c.
func Detached(mentions []Mention) *Join {
	source := &proto.Source{}
	for _, m := range mentions {
		column := &proto.Column{Name: m.Name, Type: m.Type, Single: m.Single}
		if m.Table != "" {
			column.Name = m.Table + "." + m.Name
		}
		source.Columns = append(source.Columns, column)
	}
	tables := []Table{{Name: "the model", Source: source, Named: map[int]bool{}}}
	return &Join{Tables: tables, scope: tableScope(tables, false)}
}

// Value checks an expression over the join, in its own type.
func (j *Join) Value(text string) (*Expr, error) {
	return j.scope.parse(text, func(e *Expr) *Expr { return e })
}

// Values checks expressions between commas. Each is named by its alias, or else as it was typed.
func (j *Join) Values(text string) (values []*Expr, names []string, err error) {
	defer catch(&err)
	for _, item := range list(text) {
		if parts := item.Expr.name.parts; item.op == opColumn && item.name == parts[len(parts)-1] {
			item.name = item.typed()
		}
		values, names = append(values, j.scope.check(item.Expr)), append(names, item.name)
	}
	return values, names, nil
}
