package kernel

import "slices"

// From returns the part of m that starts at row i and column j.
func (m Rows[T]) From(i, j int) Rows[T] { return Rows[T]{m.Data[i*m.Stride+j:], m.Stride} }

// Multiply adds aᵀ·diag(w)·b to dst, for the first len(w) rows of a and b, which
// have one stride. The product's height and width are positive multiples of four.
func Multiply[T Real](dst, a, b Rows[T], w []T, height, width int) {
	if a.Stride != b.Stride || (height|width)&3 != 0 {
		panic("kernel: product of unfit matrices")
	}
	const stretch = 96 // Rows that stay in cache while each part of the product is summed.
	fit := slices.IndexFunc(cpu.tiles, func(t tiling) bool { return height%t.rows == 0 && width%t.lanes == 0 })
	var column [stretch]T
	for from := 0; from < len(w); from += stretch {
		n := min(stretch, len(w)-from)
		if fit < 0 || Precise[T]() {
			for i := range height {
				a.Column(column[:n], from, i)
				Mul(column[:n], column[:n], w[from:])
				Combine(dst.From(i, 0).Data[:width], b.From(from, 0), column[:n])
			}
			continue
		}
		t, last := cpu.tiles[fit], (n-1)*a.Stride
		out, weights := singles(dst.Data[:(height-1)*dst.Stride+width]), singles(w[from:])
		left, right := singles(a.From(from, 0).Data[:last+height]), singles(b.From(from, 0).Data[:last+width])
		for j := 0; j < width; j += t.lanes * len(t.weighted) {
			tile := t.weighted[min((width-j)/t.lanes, len(t.weighted))-1]
			for i := 0; i < height; i += t.rows {
				tile(&out[i*dst.Stride+j], dst.Stride, &left[i], &right[j], a.Stride, &weights[0], n)
			}
		}
	}
}

// Transfer adds w[i] times row from[i] of src to row to[i] of dst, for each i in
// turn: it multiplies by a sparse matrix. The two have one stride, and may be the
// same. Double-double sums are left for [Wide] to make normal.
func Transfer[T Real](dst Rows[T], to []int32, src Rows[T], from []int32, w []T) {
	if len(w) == 0 {
		return
	}
	to, from = to[:len(w)], from[:len(w)]
	if cpu.transfer == nil || Precise[T]() {
		for i := range w {
			Scatter(dst, to[i:i+1], src.From(int(from[i]), 0), w[i:])
		}
		return
	}
	out, in := singles(dst.Data), singles(src.Data)
	for j := 0; j < dst.Stride; j += 4 * len(cpu.transfer) {
		quads := min((dst.Stride-j)/4, len(cpu.transfer))
		if src.Stride != dst.Stride || !cpu.transfer[quads-1](&out[j], &to[0], &in[j], &from[0], dst.Stride, &singles(w)[0], len(w), dst.Len(), src.Len()) {
			panic("kernel: row out of range")
		}
	}
}
