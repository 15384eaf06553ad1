package query

import (
	"bytes"
	"cmp"
	"math"

	"github.com/cofactor/cofactor/table"
)

// comparison gives a missing result for an undefined operand, such as log(-1).
func comparison(op string) operator {
	// The result when the left operand is less, equal and greater.
	results := map[string][3]int64{"=": {0, 1, 0}, "<>": {1, 0, 1}, "<": {1, 0, 0}, "<=": {1, 1, 0}, ">": {0, 0, 1}, ">=": {0, 1, 1}}[op]
	return func(out *table.Vector, in []*table.Vector) {
		a, b := in[0], in[1]
		switch {
		case a.Type == table.Text:
			for i := range out.Ints {
				out.Ints[i] = results[1+bytes.Compare(a.Text(i), b.Text(i))]
			}
		case a.Type == table.BigInt:
			for i := range out.Ints {
				out.Ints[i] = results[1+table.CompareDigits(string(a.Text(i)), string(b.Text(i)))]
			}
		case a.Type != table.Float && b.Type != table.Float:
			for i := range out.Ints {
				out.Ints[i] = results[1+order(a.Ints[i], b.Ints[i])]
			}
		case a.Type != table.Float:
			for i := range out.Ints {
				out.Ints[i] = results[1+mixedOrder(a.Ints[i], b.Floats[i])]
			}
		case b.Type != table.Float:
			for i := range out.Ints {
				out.Ints[i] = results[1-mixedOrder(b.Ints[i], a.Floats[i])]
			}
		default:
			for i := range out.Ints {
				out.Ints[i] = results[1+order(a.Floats[i], b.Floats[i])]
			}
		}
		for _, v := range in {
			for i := 0; v.Type == table.Float && i < v.Len; i++ {
				if math.IsNaN(v.Floats[i]) {
					out.SetMissing(i)
				}
			}
		}
	}
}

// order is cmp.Compare without branches.
func order[T cmp.Ordered](a, b T) int64 { return flag(a > b) - flag(a < b) }

// mixedOrder compares exactly, where converting either to the other would round.
func mixedOrder(a int64, b float64) int64 {
	switch {
	case float64(a) != b:
		return order(float64(a), b)
	case b >= 1<<63:
		return -1
	}
	return order(a, int64(b))
}
