package absorb

import (
	"context"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/parallel"
)

// A sweeper multiplies by a graph with its major levels eliminated, for many columns at once.
type sweeper[T kernel.Real] struct {
	*graph[T]
	inverses []T     // -1/D.
	counting []int32 // 0, 1, 2, …, which makes a diagonal a sparse matrix.
	minus    []T     // -1, -1, …
	threads  []scratch[T]
}

// A scratch holds one thread's rows: two for each level of a bucket, and two for each minor level.
type scratch[T kernel.Real] struct{ gaps, shares, recent, total kernel.Rows[T] }

func newSweeper[T kernel.Real](g *graph[T], width, threads int) *sweeper[T] {
	size, minor := 1<<g.shift, g.total-g.major
	s := &sweeper[T]{graph: g, inverses: make([]T, g.major), counting: make([]int32, max(size, minor)), minus: make([]T, max(size, minor))}
	kernel.Fill(s.inverses, kernel.From[T](dd.From(-1)))
	kernel.Fill(s.minus, kernel.From[T](dd.From(-1)))
	kernel.Div(s.inverses, g.diagonal)
	for i := range s.counting {
		s.counting[i] = int32(i)
	}
	for range max(1, min(threads, len(g.buckets))) {
		s.threads = append(s.threads, scratch[T]{kernel.NewRows[T](size, width), kernel.NewRows[T](size, width), kernel.NewRows[T](minor, width), kernel.NewRows[T](minor, width)})
	}
	return s
}

// addScaled adds each row of src, times its factor, to that of dst.
func (s *sweeper[T]) addScaled(dst, src kernel.Rows[T], factors []T) {
	kernel.Transfer(dst, s.counting, src, s.counting, factors[:src.Len()])
}

// sweep takes the minor levels' shares θ, and returns their fitted sums Bᵀα + Aθ, which last until
// the next sweep. The major levels' shares α = D⁻¹(b - Bθ) are those that fit their own sums b.
// If b is nil it is zero, and the result is the Schur complement times θ. Otherwise α is kept in shares.
func (s *sweeper[T]) sweep(ctx context.Context, theta kernel.Rows[T], b, shares *kernel.Rows[T]) (kernel.Rows[T], error) {
	n := len(s.threads)
	err := parallel.Do(ctx, n, n, func(ctx context.Context, thread int) error {
		own, pending := s.threads[thread], 0
		// Sums of a few hundred terms are added up apart, as one long sum would gather rounding.
		settle := func() {
			kernel.Add(own.total.Data, own.recent.Data)
			clear(own.recent.Data)
			pending = 0
		}
		clear(own.total.Data)
		for i := thread; i < len(s.buckets) && ctx.Err() == nil; i += n {
			levels := s.bucket(i)
			gaps, alpha := rows(own.gaps, span{0, levels.to - levels.from}), own.shares
			if clear(gaps.Data); b != nil {
				s.addScaled(gaps, rows(*b, levels), s.minus)
				alpha = rows(*shares, levels)
			}
			for _, e := range s.buckets[i] {
				kernel.Transfer(gaps, e.rows, theta, e.columns, e.weights)
			}
			clear(alpha.Data)
			s.addScaled(alpha, gaps, s.inverses[levels.from:])
			for _, e := range s.buckets[i] {
				kernel.Transfer(own.recent, e.columns, alpha, e.rows, e.weights)
				if pending += len(e.weights); pending > 256*theta.Len() {
					settle()
				}
			}
		}
		for i := thread; i < len(s.links); i += n {
			e := s.links[i]
			kernel.Transfer(own.recent, e.rows, theta, e.columns, e.weights)
			kernel.Transfer(own.recent, e.columns, theta, e.rows, e.weights)
		}
		settle()
		return ctx.Err()
	})
	fitted := s.threads[0].total
	for _, other := range s.threads[1:] {
		kernel.Add(fitted.Data, other.total.Data)
	}
	s.addScaled(fitted, theta, s.diagonal[s.major:])
	return fitted, err
}
