package csv

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/cofactor/cofactor/table"
)

// unquote returns a field's text.
func unquote(field []byte) (text []byte, quoted bool) {
	for len(field) > 0 && field[len(field)-1] == '\r' {
		field = field[:len(field)-1]
	}
	if len(field) < 2 || field[0] != '"' || field[len(field)-1] != '"' {
		return field, false
	}
	field = field[1 : len(field)-1]
	if bytes.IndexByte(field, '"') < 0 {
		return field, true
	}
	return bytes.ReplaceAll(field, []byte(`""`), []byte(`"`)), true
}

// spellsMissing reports whether a field is missing whatever its column's type.
// na is the user's list of spellings, if any.
func spellsMissing(text []byte, quoted bool, na []string) bool {
	if na != nil {
		return slices.Contains(na, string(text))
	}
	switch string(text) {
	case "":
		return true
	case "NA", "NaN", "NULL", `\N`:
		return !quoted
	}
	return false
}

// A value is a field read on its own, as the narrowest type that holds it.
type value struct {
	kind  table.Type
	whole int64
	real  float64
}

// parse reads a field that is not in a text column, so padding does not count.
func parse(field []byte, na []string) value {
	text, quoted := unquote(field)
	if len(text) > 0 && (text[0] <= ' ' || text[len(text)-1] <= ' ') {
		text = bytes.TrimSpace(text)
	}
	if len(text) == 0 || spellsMissing(text, quoted, na) {
		return value{kind: table.Null}
	}
	if instant, kind := table.ParseTime(text); kind != table.Text {
		return value{kind: kind, whole: instant}
	}
	switch string(text) {
	case "true", "TRUE", "True":
		return value{kind: table.Bool, whole: 1}
	case "false", "FALSE", "False":
		return value{kind: table.Bool}
	case "NaN", "nan", "-nan", "NAN":
		return value{kind: table.Null}
	}
	return parseNumber(string(text))
}

func parseNumber(text string) value {
	digits := text
	if text[0] == '-' || text[0] == '+' {
		digits = text[1:]
	}
	whole, infinite := digits != "", digits == "Inf" || digits == "inf" || digits == "Infinity"
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9 && i == 1 && digits[0] == '0':
			return value{kind: table.Text}
		case c-'0' <= 9:
		case infinite || c == '.' || c == 'e' || c == 'E' || c == '+' || c == '-':
			whole = false
		default: // strconv also reads hexadecimal and underscores.
			return value{kind: table.Text}
		}
	}
	if whole {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value{table.Int, n, float64(n)}
		}
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return value{kind: table.Text}
	} else if whole {
		return value{kind: table.BigInt, real: x}
	}
	return value{kind: table.Float, real: x}
}

// widen returns the narrowest type that holds the values of both a and b.
func widen(a, b table.Type) table.Type {
	a, b = min(a, b), max(a, b)
	if a == b || a == table.Null || a >= table.Int && b <= table.Float || a == table.Date && b == table.Timestamp {
		return b
	}
	return table.Text
}
