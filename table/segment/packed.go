package segment

import (
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"

	"github.com/cofactor/cofactor/internal/kernel"
)

// packed is words, each stored as its distance from the least in as few bits as
// the greatest needs. Any one can be read without the others.
type packed struct {
	n, width int
	base     int64
	bits     []byte // With a word of padding after them.
}

// appendPacked packs words, which it overwrites.
func appendPacked(dst []byte, words []int64) []byte {
	var lo, hi int64
	if len(words) > 0 {
		lo, hi = kernel.Range(words)
	}
	width := bits.Len64(uint64(hi - lo))
	if width > 56 { // A word must lie within the eight bytes from its first.
		width = 64
	}
	dst = le.AppendUint64(le.AppendUint32(dst, uint32(len(words)<<8|width)), uint64(lo))
	if width == 0 {
		return dst
	}
	for i := range words {
		words[i] -= lo
	}
	start, size := len(dst), bitpack.ByteCount(uint(len(words)*width))
	dst = slices.Grow(dst, size+bitpack.PaddingInt64)[:start+size+bitpack.PaddingInt64]
	bitpack.Pack(dst[start:], words, uint(width))
	return dst[:start+size]
}

// read takes p from the start of a block, and returns the rest.
func (p *packed) read(block []byte) []byte {
	head := int(le.Uint32(block))
	p.n, p.width, p.base, p.bits = head>>8, head&0xff, int64(le.Uint64(block[4:])), block[12:]
	return p.bits[(p.n*p.width+7)/8:]
}

func (p *packed) at(i int) int64 {
	bit := uint(i * p.width)
	return p.base + int64(le.Uint64(p.bits[bit/8:])>>(bit%8)&(1<<uint(p.width)-1))
}

// search returns the first place whose word is at least x, given that the lesser ones come first.
func (p *packed) search(x int64) int {
	lo, hi := 0, p.n
	for lo < hi {
		if middle := (lo + hi) >> 1; p.at(middle) < x {
			lo = middle + 1
		} else {
			hi = middle
		}
	}
	return lo
}
