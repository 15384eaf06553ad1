package segment

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/table"
)

// A value's word is the same for all values that compare equal, whatever their
// types, so an index serves any join and outlasts a widening of its columns.
// Whole numbers and times keep their order. Words and hashes are part of the format.

// missingWord is an unlikely number that a float holds exactly.
const missingWord = -0x5bd1e995a3

func mix(hash uint64, word int64) uint64 {
	hi, lo := bits.Mul64(hash^uint64(word)^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return (hi ^ lo) * 0x8ebc6af09c88c6e3
}

func floatWord(x float64) int64 {
	switch {
	case x != math.Trunc(x):
		return int64(mix(1, table.FloatWord(x)))
	case x >= -1<<63 && x < 1<<63:
		return int64(x)
	}
	return int64(xxh3.HashString(strconv.FormatFloat(x, 'f', 0, 64)))
}

func word(v *table.Vector, i int) int64 {
	switch {
	case !v.Valid.Has(i):
		return missingWord
	case v.Type == table.Float:
		return floatWord(v.Floats[i])
	case v.Type == table.BigInt:
		if n, err := strconv.ParseInt(string(v.Text(i)), 10, 64); err == nil {
			return n
		}
		fallthrough
	case v.Type == table.Text:
		return int64(xxh3.Hash(v.Text(i)))
	case v.Type == table.Date:
		return v.Ints[i] * table.TicksPerDay(table.Timestamp)
	case v.Type == table.TimestampNanos && v.Ints[i]%1000 == 0:
		return v.Ints[i] / 1000
	case v.Type == table.TimestampNanos:
		return int64(mix(2, v.Ints[i]))
	}
	return v.Ints[i]
}

// words holds the words of a batch, a column at a time.
type words struct {
	rows    int
	columns [][]int64
	hashes  []uint64
}

func (w *words) load(vectors []table.Vector, rows int) {
	w.rows, w.columns = rows, memory.Extend(w.columns, len(vectors))
	for c := range vectors {
		v, column := &vectors[c], memory.Resize(w.columns[c], rows)
		if w.columns[c] = column; v.Type == table.Int && v.Valid == nil {
			copy(column, v.Ints)
			continue
		}
		for i := range column {
			column[i] = word(v, i)
		}
	}
}

// hash returns the hash of each row over some columns, valid until the next call.
func (w *words) hash(columns []uint32) []uint64 {
	hashes := memory.Resize(w.hashes, w.rows)
	clear(hashes)
	for _, c := range columns {
		for i, word := range w.columns[c][:len(hashes)] {
			hashes[i] = mix(hashes[i], word)
		}
	}
	w.hashes = hashes
	return hashes
}

// upTo returns 0 to n-1.
func upTo(n int) []uint32 {
	places := make([]uint32, n)
	for i := range places {
		places[i] = uint32(i)
	}
	return places
}
