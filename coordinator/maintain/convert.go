package maintain

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/table"
)

// convert returns a batch of stored column c in the table's type. Where that would
// lose something, an insert widens the type if it can.
func (f *changeFile) convert(c int, v table.Vector) (table.Vector, error) {
	column, stored := f.source.Describe().Columns[f.requests[c].Column], f.table.Column(c)
	out := cast(v, stored.Type)
	i := firstLost(&v, &out, column.Rounded)
	switch {
	case i < 0 && stored.Single && !column.Single:
		return asSingles(out), nil
	case i < 0:
		// Whole numbers past 2⁵³ may have been rounded, and the engine refuses those as keys.
		stored.Rounded = stored.Rounded || stored.Type == table.Float && (column.Rounded || v.Type == table.Int || v.Type == table.BigInt)
		return out, nil
	case f.deletes:
		return v, f.absent(f.row + int64(i))
	case stored.Type == table.Int && v.Type == table.Float && f.table.FitsFloat(c):
	case stored.Type == table.Int && v.Type == table.BigInt, stored.Type == table.Null:
		f.retyped = true
	default:
		return v, fmt.Errorf("%s: column %s of the state holds %s, and cannot hold this value as well; start a new state",
			f.source.Locate(table.Whole, f.row+int64(i)), stored.Name, holds(stored.Type))
	}
	stored.Type, stored.Rounded, stored.BareNa = v.Type, column.Rounded, column.BareNa
	return v, nil
}

func holds(t table.Type) string {
	if t == table.Int {
		return "whole numbers too long for a float"
	}
	return table.Holds(t)
}

// cast converts values as a join does its keys: those that do not fit become missing.
func cast(v table.Vector, t table.Type) table.Vector {
	switch {
	case v.Type == t:
		return v
	case t == table.Null:
		return table.Vector{Len: v.Len, Ints: make([]int64, v.Len), Valid: make(table.Bitmap, (v.Len+7)/8)}
	}
	p := query.NewProgram(&proto.Source{Columns: []*proto.Column{{Type: v.Type}}})
	key := p.Key(0, t)
	p.Load([]table.Vector{v}, v.Len)
	return *key()
}

// firstLost returns the first value of in that its conversion has not kept, or -1.
func firstLost(in, out *table.Vector, rounded bool) int {
	for i := 0; i < in.Len && in.Type != out.Type; i++ {
		switch {
		case !in.Valid.Has(i):
		case !out.Valid.Has(i),
			out.Type == table.Bool && out.Ints[i]>>1 != 0,
			table.Temporal(out.Type) && (out.Ints[i] == math.MaxInt64 || out.Ints[i] == math.MinInt64),
			in.Type == table.Float && rounded && math.Abs(in.Floats[i]) >= 1<<53:
			return i
		}
	}
	return -1
}

// asSingles reads as single precision the floats that are written as singles are,
// so that 0.1 in a CSV file equals the 0.1 in a Parquet file's FLOAT column.
func asSingles(v table.Vector) table.Vector {
	v.Floats = slices.Clone(v.Floats)
	for i, x := range v.Floats {
		if y, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', -1, 32), 64); y == x {
			v.Floats[i] = float64(float32(x))
		}
	}
	return v
}
