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
	names, vectors := make([]string, len(source.Columns)), make([]table.Vector, len(source.Columns))
	var texts []int
	for c, column := range source.Columns {
		if names[c] = column.Name; column.Type == table.Text {
			texts = append(texts, c)
		}
		inline.Load(&vectors[c], source, c, column.Type, 0, int(source.Rows))
	}
	rows := [][]string{names}
	values := []json.RawMessage{}
	for i := range int(source.Rows) {
		row := make([]string, len(names))
		for c := range vectors {
			row[c] = cell(&vectors[c], i, format)
		}
		if format == JSON {
			values = append(values, json.RawMessage("["+strings.Join(row, ",")+"]"))
		} else {
			rows = append(rows, row)
		}
	}
	switch format {
	case JSON:
		return writeJSON(w, map[string]any{"columns": names, "rows": values})
	case CSV:
		return writeCSV(w, rows, texts...)
	}
	var b strings.Builder
	align(&b, rows, 0)
	_, err := io.WriteString(w, b.String())
	return err
}

// cell spells a value as a format has it.
func cell(v *table.Vector, i int, format Format) (text string) {
	switch {
	case !v.Valid.Has(i) || v.Type == table.Float && math.IsInf(v.Floats[i], 0):
		return map[Format]string{Text: "NA", JSON: "null"}[format]
	case table.Coded(v.Type):
		text = string(v.Text(i))
	case v.Type == table.Float:
		text = table.Spell(v.Type, table.FloatWord(v.Floats[i]))
	default:
		text = table.Spell(v.Type, v.Ints[i])
	}
	if format == JSON && (v.Type == table.Text || table.Temporal(v.Type)) {
		quoted, _ := json.Marshal(text) // A string cannot fail.
		return string(quoted)
	}
	return text
}
