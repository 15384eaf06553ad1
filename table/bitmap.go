package table

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
)

// A Bitmap marks rows, lowest bit first. A nil Bitmap marks them all. Bits past
// the last row are arbitrary.
type Bitmap []byte

// Has reports whether row i is marked.
func (b Bitmap) Has(i int) bool { return b == nil || b[i>>3]>>(i&7)&1 != 0 }

// Full returns n marked rows, in the memory of b.
func (b Bitmap) Full(n int) Bitmap {
	b = memory.Resize(b, (n+7)/8)
	kernel.Fill(b, 0xff)
	return b
}

// And unmarks the rows that other does not mark.
func (b Bitmap) And(other Bitmap) {
	for i, x := range other[:min(len(b), len(other))] {
		b[i] &= x
	}
}

// Count returns how many of the first n rows are marked.
func (b Bitmap) Count(n int) int {
	if b == nil {
		return n
	}
	return bitutil.CountSetBits(b, 0, n)
}

// Rows appends the marked rows from from, a multiple of eight, up to to.
func (b Bitmap) Rows(dst []int32, from, to int) []int32 {
	for ; from < to; from += 8 {
		for x := b[from/8] & byte(1<<min(8, to-from)-1); x != 0; x &= x - 1 {
			dst = append(dst, int32(from+bits.TrailingZeros8(x)))
		}
	}
	return dst
}
