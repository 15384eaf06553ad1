package query

import (
	"math"
	"strconv"

	"github.com/cofactor/cofactor/table"
)

// cast converts values. One that the new type cannot hold exactly becomes
// missing, except that anything rounds to Float.
func (p *Program) cast(operand Evaluator, from, to table.Type) Evaluator {
	if from == to {
		return operand
	}
	out := new(table.Vector)
	return func() *table.Vector {
		in := operand()
		out.Reset(to, in.Len)
		out.Require(in.Valid)
		switch {
		case table.Coded(to):
			toDigits(out, in)
		case from == table.Null:
		case from == table.BigInt:
			fromDigits(out, in)
		case to == table.Float:
			toFloat(out, in)
		case from == table.Float:
			for i, x := range in.Floats {
				if out.Ints[i] = int64(x); float64(out.Ints[i]) != x || x >= 1<<63 {
					out.SetMissing(i)
				}
			}
		default:
			rescale(out, in)
		}
		return out
	}
}

// toFloat counts a date in days and a timestamp in seconds.
func toFloat(out, in *table.Vector) {
	perUnit := max(1, table.TicksPerDay(in.Type)/86400)
	floats := out.Floats[:len(in.Ints)]
	for i, x := range in.Ints {
		if perUnit == 1 {
			floats[i] = float64(x)
		} else {
			floats[i] = float64(x/perUnit) + float64(x%perUnit)/float64(perUnit)
		}
	}
}

func rescale(out, in *table.Vector) {
	from, to := table.TicksPerDay(in.Type), table.TicksPerDay(out.Type)
	for i, x := range in.Ints {
		if from > to {
			if out.Ints[i] = x / (from / to); x%(from/to) != 0 {
				out.SetMissing(i)
			}
		} else if out.Ints[i] = x * (to / from); out.Ints[i]/(to/from) != x {
			// Beyond the finer type's range, it still compares as later or earlier than all of it.
			if out.Ints[i] = math.MaxInt64; x < 0 {
				out.Ints[i] = math.MinInt64
			}
		}
	}
}

func toDigits(out, in *table.Vector) {
	out.Strings = out.Strings.Reuse()
	var digits []byte
	for i := range out.Codes {
		if in.Type != table.Float {
			digits = strconv.AppendInt(digits[:0], in.Ints[i], 10)
		} else if digits = strconv.AppendFloat(digits[:0], in.Floats[i]+0, 'f', 0, 64); in.Floats[i] != math.Trunc(in.Floats[i]) {
			out.SetMissing(i)
		}
		out.Codes[i] = out.Strings.Add(digits)
	}
}

func fromDigits(out, in *table.Vector) {
	for i := range out.Len {
		var err error
		if out.Type == table.Float {
			out.Floats[i], _ = strconv.ParseFloat(string(in.Text(i)), 64) // Too large gives an infinity.
		} else if out.Ints[i], err = strconv.ParseInt(string(in.Text(i)), 10, 64); err != nil {
			out.SetMissing(i)
		}
	}
}
