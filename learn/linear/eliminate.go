package linear

import (
	"context"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
)

// A judge is shown column j once the earlier ones are eliminated: w makes the part of
// it that they leave, and rest is that part's sum of squares. It may leave the column out.
type judge func(j int, w []dd.Float, rest dd.Float) (keep bool, err error)

// eliminate takes the n columns of a symmetric S, given its upper triangle, one at a
// time and in order. It is Gaussian elimination on [S | I], which leaves [DLᵀ | L⁻¹]
// where S = LDLᵀ. The rows of L⁻¹ are the judge's to keep.
func eliminate[T kernel.Real](ctx context.Context, s kernel.Rows[dd.Float], n int, decide judge) error {
	left, right := fill[T](n, func(i, j int) dd.Float { return s.Row(i)[j] }), square[T](n)
	size := left.Stride
	factors, multiples := make([]T, n), make([]T, band) // A factor is -1/D, or zero for a column left out.
	for first := 0; first < n; first += band {
		// The earlier bands are taken from this one as products of matrices, and its own rows from each other singly.
		height := min(band, size-first)
		err := inBands(ctx, size, func(from, width int) {
			if from < first {
				kernel.Multiply(right.From(first, from), left.From(from, first), right.From(from, from), factors[from:first], height, width)
			} else {
				kernel.Multiply(left.From(first, from), left.From(0, first), left.From(0, from), factors[:first], height, width)
			}
		})
		if err != nil {
			return err
		}
		for j := first; j < min(first+band, n); j++ {
			u, w, times := left.Row(j)[j&^3:], right.Row(j)[:kernel.Pad(j+1)], multiples[:j-first]
			left.Column(times, first, j)
			kernel.Mul(times, times, factors[first:])
			kernel.Combine(u, left.From(first, j&^3), times)
			kernel.Combine(w, right.From(first, 0), times)
			w[j] = kernel.From[T](dd.From(1))
			normalise(u)
			normalise(w)
			row, rest := make([]dd.Float, j+1), kernel.Wide(left.Row(j)[j])
			for i := range row {
				row[i] = kernel.Wide(w[i])
			}
			if keep, err := decide(j, row, rest); err != nil {
				return err
			} else if keep {
				factors[j] = kernel.From[T](dd.From(-1).Div(rest))
			}
		}
	}
	return nil
}
