package kernel

import "github.com/cofactor/cofactor/internal/memory"

// Pick returns the given rows of src, in the memory of dst, which may be that of src.
func Pick[E Element](dst, src []E, rows []int32) []E {
	dst = memory.Resize(dst, len(rows))
	Take(dst, src, rows)
	return dst
}

// Choose returns src[from:to], or the given rows of src, in buffer, if there are any.
func Choose[E Element](buffer *[]E, src []E, from, to int, rows []int32) []E {
	if rows == nil {
		return src[from:to]
	}
	*buffer = Pick(*buffer, src, rows)
	return *buffer
}

// Words returns ids, none of which is negative, as words in the memory of dst.
func Words(dst []int64, ids []int32) []int64 {
	dst = memory.Resize(dst, len(ids))
	Widen(dst, memory.Cast[byte](ids), 0, 4)
	return dst
}
