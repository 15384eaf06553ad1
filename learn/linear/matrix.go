package linear

import (
	"context"
	"runtime"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/parallel"
)

// A vector lists the entries that may not be zero, in the order of their columns.
type vector []entry

type entry struct {
	column int
	value  dd.Float
}

// dot returns vᵀu.
func (v vector) dot(u []dd.Float) (sum dd.Float) {
	for _, e := range v {
		sum = sum.Add(e.value.Mul(u[e.column]))
	}
	return sum
}

// form returns vᵀMv, given the upper triangle of M.
func (v vector) form(m kernel.Rows[dd.Float]) (sum dd.Float) {
	for i, e := range v {
		row := m.Row(e.column)
		beyond := v[i+1:].dot(row)
		sum = sum.Add(e.value.Mul(e.value.Mul(row[e.column]).Add(dd.Float{Hi: 2 * beyond.Hi, Lo: 2 * beyond.Lo})))
	}
	return sum
}

// square returns a zero matrix of at least n rows and columns, padded for the widest kernels.
func square[T kernel.Real](n int) kernel.Rows[T] {
	n = kernel.GramStride(n)
	return kernel.NewRows[T](n, n)
}

// at returns an entry of a symmetric matrix of which the upper triangle is kept.
func at(m kernel.Rows[dd.Float], i, j int) *dd.Float { return &m.Row(min(i, j))[max(i, j)] }

// fill returns the square matrix of the given entries.
func fill[T kernel.Real](n int, entry func(i, j int) dd.Float) kernel.Rows[T] {
	m := square[T](n)
	for i := range n {
		row := m.Row(i)
		for j := range n {
			row[j] = kernel.From[T](entry(i, j))
		}
	}
	return m
}

// band is how many rows or columns of a product are made at a time: whole tiles, which stay in cache.
const band = 96

// inBands calls do for each band of the columns up to n, on all threads.
func inBands(ctx context.Context, n int, do func(from, width int)) error {
	if n <= band {
		do(0, n)
		return ctx.Err()
	}
	return parallel.Do(ctx, (n+band-1)/band, runtime.GOMAXPROCS(0), func(_ context.Context, i int) error {
		do(i*band, min(band, n-i*band))
		return nil
	})
}

// multiply returns aᵀb for square matrices.
func multiply[T kernel.Real](ctx context.Context, a, b kernel.Rows[T]) (kernel.Rows[T], error) {
	product, ones := square[T](a.Stride), make([]T, a.Stride)
	kernel.Fill(ones, kernel.From[T](dd.From(1)))
	return product, inBands(ctx, a.Stride, func(from, height int) {
		kernel.Multiply(product.From(from, 0), a.From(0, from), b, ones, height, b.Stride)
		normalise(product.Data[from*a.Stride:][:height*a.Stride])
	})
}

func normalise[T kernel.Real](row []T) {
	for i, x := range row {
		row[i] = kernel.From[T](kernel.Wide(x))
	}
}
