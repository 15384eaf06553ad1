package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tokenize turns 64 bytes at a time into bit masks. A byte is inside quotes if
// an odd number of quotes precede it, which is right unless a quote stands in
// the middle of a field; that it reports as irregular.
func tokenize() {
	feeds, quotes, returns := bytes('\n'), bytes('"'), bytes('\r')
	function("tokenizeAVX2", "(ends *uint32, text *byte, from, to int, separator byte) (fields, lines int, irregular bool)")
	out, text, position, lines := argument("ends"), argument("text"), argument("from"), zeroed()
	to, faults, closing, inside := AllocLocal(8), AllocLocal(8), AllocLocal(8), zeroed()
	boundary := GP64() // Whether a field may start at the block's first byte.
	MOVQ(argument("to"), to)
	MOVQ(lines, faults)
	MOVQ(lines, closing)
	MOVQ(U32(1), boundary)
	separator, feed, quote, ones, character := YMM(), load(feeds), load(quotes), XMM(), GP32()
	Load(Param("separator"), character)
	VMOVD(character, separator.AsX())
	VPBROADCASTB(separator.AsX(), separator)
	VPCMPEQB(ones, ones, ones)

	loop, unquoted, next := label("loop"), label("unquoted"), label("next")
	place(loop)
	low, high := load(indexed(text, position, 1, 0)), load(indexed(text, position, 1, 32))
	mask := func(of Op) reg.GPVirtual {
		a, b := GP64(), GP64()
		VPMOVMSKB(op3(VPCMPEQB, of, low), a.As32())
		VPMOVMSKB(op3(VPCMPEQB, of, high), b.As32())
		SHLQ(U8(32), b)
		ORQ(b, a)
		return a
	}
	breaks, ends, marks, t := mask(feed), mask(separator), mask(quote), GP64()
	ORQ(breaks, ends)
	MOVQ(marks, t)
	ORQ(inside, t)
	ORQ(closing, t)
	JEQ(unquoted)
	{
		parity, within, allowed := XMM(), GP64(), GP64()
		VMOVQ(marks, parity)
		VPCLMULQDQ(U8(0), ones, parity, parity)
		VMOVQ(parity, within)
		XORQ(inside, within)
		MOVQ(ends, allowed)
		ORQ(marks, allowed)
		Comment("An opening quote follows a separator or a quote.")
		LEAQ(indexed(boundary, allowed, 2, 0), t)
		ANDNQ(marks, t, t)
		ANDQ(within, t)
		ORQ(t, faults)
		Comment("A closing quote precedes one, or a carriage return.")
		ANDNQ(ends, within, ends)
		ANDNQ(breaks, within, breaks)
		ANDNQ(marks, within, boundary)
		SARQ(U8(63), within)
		MOVQ(within, inside)
		ORQ(mask(returns), allowed)
		MOVQ(closing, t)
		LEAQ(indexed(t, boundary, 2, 0), t)
		ANDNQ(t, allowed, t)
		ORQ(t, faults)
		SHRQ(U8(63), boundary)
		MOVQ(boundary, closing)
	}
	place(unquoted)
	MOVQ(ends, boundary)
	ORQ(marks, boundary)
	SHRQ(U8(63), boundary)
	POPCNTQ(breaks, breaks)
	ADDQ(breaks, lines)

	Comment("Write positions in groups, past the count if need be, to branch less.")
	count, cursor := GP64(), GP64()
	POPCNTQ(ends, count)
	MOVQ(out, cursor)
	LEAQ(indexed(out, count, 4, 0), out)
	write := func(n int) {
		for k := range n {
			bit := GP64()
			TZCNTQ(ends, bit)
			BLSRQ(ends, ends)
			ADDL(position.As32(), bit.As32())
			MOVL(bit.As32(), at(cursor, 4*k))
		}
		ADDQ(U8(4*n), cursor)
		CMPQ(cursor, out)
	}
	more := label("more")
	write(4)
	JCC(next)
	place(more)
	write(10)
	JCS(more)
	place(next)
	ADDQ(U8(64), position)
	CMPQ(position, to)
	JLT(loop)

	SUBQ(argument("ends"), out)
	SHRQ(U8(2), out)
	Store(out, Return("fields"))
	Store(lines, Return("lines"))
	irregular := GP8()
	CMPQ(faults, U8(0))
	SETNE(irregular)
	Store(irregular, Return("irregular"))
	finish()
}
