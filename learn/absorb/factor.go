package absorb

import (
	"context"
	"slices"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/parallel"
)

// A factor is an approximate LDLᵀ of the normal matrix of two effects, which is a network's
// Laplacian once the signs of one are changed. The sum of the inverses of every pair's factor
// preconditions the whole, and two effects then converge in a few dozen steps however badly
// they are connected.
type factor struct {
	// Eliminating a level, a column, passes a share of its sum to each neighbour, a row.
	// Forward lists those shares in order, and backward in reverse.
	forward, backward edges[float64]
	pivots            []float64 // Zero for the last level of each connected set, and for those of other effects.
}

// solve replaces z by the factor's inverse times z.
func (f *factor) solve(z kernel.Rows[float64]) {
	kernel.Transfer(z, f.forward.rows, z, f.forward.columns, f.forward.weights)
	kernel.Average(z, f.pivots)
	kernel.Transfer(z, f.backward.columns, z, f.backward.rows, f.backward.weights)
}

// newFactors returns one for each pair of effects.
func newFactors(ctx context.Context, g *graph[float64], threads int) ([]*factor, error) {
	var pairs [][2]span // As the edges count minor levels, so that the major ones are below zero.
	for _, a := range g.spans {
		for _, b := range g.spans {
			if a.from < b.from {
				pairs = append(pairs, [2]span{{a.from - g.major, a.to - g.major}, {b.from - g.major, b.to - g.major}})
			}
		}
	}
	factors := make([]*factor, len(pairs))
	return factors, parallel.Do(ctx, len(pairs), threads, func(ctx context.Context, i int) error {
		n, first, second := newNetwork(g.total-g.major), pairs[i][0], pairs[i][1]
		if first.from < 0 {
			tieThroughMajor(ctx, n, g, second)
		} else {
			for _, e := range g.links {
				for k, weight := range e.weights {
					if first.holds(e.rows[k]) && second.holds(e.columns[k]) {
						n.tie(e.rows[k], e.columns[k], weight)
					}
				}
			}
		}
		factors[i] = newFactor(ctx, n, second)
		return ctx.Err()
	})
}

// tieThroughMajor ties an effect's levels as eliminating the major ones does.
func tieThroughMajor(ctx context.Context, n *network, g *graph[float64], effect span) {
	stars := make([][]tie, 1<<g.shift)
	for i := 0; i < len(g.buckets) && ctx.Err() == nil; i++ {
		for _, e := range g.buckets[i] {
			for k, level := range e.columns {
				if effect.holds(level) {
					stars[e.rows[k]] = append(stars[e.rows[k]], tie{level, e.weights[k]})
				}
			}
		}
		for k, star := range stars {
			n.bridge(n.merge(star))
			stars[k] = star[:0]
		}
	}
}

// newFactor eliminates a whole network, in which the signs of one effect's levels were changed.
// Levels with few ties go first, which adds the least error.
func newFactor(ctx context.Context, n *network, changed span) *factor {
	f := &factor{pivots: make([]float64, len(n.ties))}
	e := &f.forward
	for limit := 1; slices.Contains(n.gone, false) && ctx.Err() == nil; limit += 1 + limit/4 {
		for level := range int32(len(n.ties)) {
			if n.gone[level] || n.degrees[level] > limit {
				continue
			}
			star, total := n.eliminate(level)
			f.pivots[level] = total
			for _, t := range star {
				if changed.holds(t.to) != changed.holds(level) {
					t.weight = -t.weight
				}
				e.rows, e.columns, e.weights = append(e.rows, t.to), append(e.columns, level), append(e.weights, t.weight/total)
			}
		}
	}
	f.backward = edges[float64]{reversed(e.rows), reversed(e.columns), reversed(e.weights)}
	return f
}

func reversed[E any](s []E) []E {
	s = slices.Clone(s)
	slices.Reverse(s)
	return s
}
