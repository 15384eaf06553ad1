package report

import (
	"encoding/json"
	"io"
	"math"
	"strings"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
	"github.com/cofactor/cofactor/table/inline"
)

// Table writes an inline table, such as the result of aggregates.
func Table(w io.Writer, format Format, source *proto.Source) error {
	names, rows := make([]string, len(source.Columns)), make([][]string, source.Rows)
	values := make([][]any, len(rows))
	for c, column := range source.Columns {
		var v table.Vector
		inline.Load(&v, source, c, column.Type, 0, len(rows))
		names[c] = column.Name
		for i := range rows {
			if text, value := cell(&v, i); format == JSON {
				values[i] = append(values[i], value)
			} else if value == nil && format == Text {
				rows[i] = append(rows[i], "NA")
			} else {
				rows[i] = append(rows[i], text)
			}
		}
	}
	switch rows = append([][]string{names}, rows...); format {
	case JSON:
		return writeJSON(w, map[string]any{"columns": names, "rows": values})
	case CSV:
		return writeCSV(w, rows)
	}
	var b strings.Builder
	align(&b, rows, 0)
	_, err := io.WriteString(w, b.String())
	return err
}

// cell returns a value as text, and as JSON is to have it.
func cell(v *table.Vector, i int) (text string, value any) {
	switch {
	case !v.Valid.Has(i) || v.Type == table.Float && math.IsInf(v.Floats[i], 0):
		return "", nil
	case table.Coded(v.Type):
		text = string(v.Text(i))
	case v.Type == table.Float:
		text = table.Spell(v.Type, table.FloatWord(v.Floats[i]))
	default:
		text = table.Spell(v.Type, v.Ints[i])
	}
	if v.Type == table.Text || table.Temporal(v.Type) {
		return text, text
	}
	return text, json.RawMessage(text)
}
