package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// narrowKernels need AVX-512, which alone compares and truncates 64-bit lanes.
func narrowKernels() {
	function("extremesAVX512", "(dst, src *int64, n int)")
	src, lo, hi := argument("src"), ZMM(), ZMM()
	VMOVDQU64(at(src, 0), lo)
	VMOVDQU64(lo, hi)
	each(argument("n"), 16, func(i reg.GPVirtual) {
		a, b, least := ZMM(), ZMM(), ZMM()
		VMOVDQU64(indexed(src, i, 8, 0), a)
		VMOVDQU64(indexed(src, i, 8, 64), b)
		VPMINSQ(a, b, least)
		VPMAXSQ(a, b, a)
		VPMINSQ(least, lo, lo)
		VPMAXSQ(a, hi, hi)
	})
	dst := argument("dst")
	VMOVDQU64(lo, at(dst, 0))
	VMOVDQU64(hi, at(dst, 64))
	finish()

	convert(1, VPMOVQB, VPMOVZXBQ)
	convert(2, VPMOVQW, VPMOVZXWQ)
	convert(4, VPMOVQD, VPMOVZXDQ)
}

func convert(size int, truncate, extend func(...Op)) {
	loop := func(body func(dst, src reg.Register, i reg.GPVirtual, lo, x reg.VecVirtual)) {
		dst, src, lo := argument("dst"), argument("src"), ZMM()
		VPBROADCASTQ(argument("lo"), lo)
		each(argument("n"), 8, func(i reg.GPVirtual) { body(dst, src, i, lo, ZMM()) })
		finish()
	}
	function(fmt.Sprint("narrow", size), "(dst *byte, src *int64, n int, lo int64)")
	loop(func(dst, src reg.Register, i reg.GPVirtual, lo, x reg.VecVirtual) {
		VMOVDQU64(indexed(src, i, 8, 0), x)
		VPSUBQ(lo, x, x)
		truncate(x, indexed(dst, i, size, 0))
	})
	function(fmt.Sprint("widen", size), "(dst *int64, src *byte, n int, lo int64)")
	loop(func(dst, src reg.Register, i reg.GPVirtual, lo, x reg.VecVirtual) {
		extend(indexed(src, i, size, 0), x)
		VPADDQ(lo, x, x)
		VMOVDQU64(x, indexed(dst, i, 8, 0))
	})
}
