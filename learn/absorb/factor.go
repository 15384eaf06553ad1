package absorb

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/cofactor/cofactor/internal/kernel"
)

// A factor is an approximate LDLᵀ of each minor effect's own part of the Schur complement.
// That part is the Laplacian of a network, in which major levels tie minor ones together.
// Eliminating a node ties all its neighbours to each other; here a random tree with the same
// expected weights stands for those ties (Kyng and Sachdeva's approximate Gaussian elimination).
// With it, two effects converge in a few dozen steps however badly they are connected.
type factor struct {
	// Eliminating a level, a column, passes a share of its sum to each neighbour, a row.
	// Forward lists those shares in order, and backward in reverse.
	forward, backward edges[float64]
	pivots            []float64 // Zero for the last level of each connected set.
}

// solve replaces z by the factor's inverse times z.
func (f *factor) solve(z kernel.Rows[float64]) {
	kernel.Transfer(z, f.forward.rows, z, f.forward.columns, f.forward.weights)
	kernel.Average(z, f.pivots)
	kernel.Transfer(z, f.backward.columns, z, f.backward.rows, f.backward.weights)
}

type tie struct {
	to     int32
	weight float64
}

// A network is what remains to be eliminated.
type network struct {
	ties    [][]tie // Of each level. They may recur, or lead to a level that is gone.
	degrees []int   // How many of a level's ties do not lead to one that is gone.
	gone    []bool
	places  []int32 // One more than a level's place in the star that is being merged, or zero.
	sums    []float64
	random  *rand.Rand
}

func newFactor(ctx context.Context, g *graph[float64]) (*factor, error) {
	size := g.total - g.major
	n := &network{ties: make([][]tie, size), degrees: make([]int, size), gone: make([]bool, size), places: make([]int32, size), random: rand.New(rand.NewPCG(1, 1))}
	stars := make([][]tie, 1<<g.shift)
	for _, s := range g.spans {
		for i := 0; i < len(g.buckets) && s.from >= g.major && ctx.Err() == nil; i++ {
			for _, e := range g.buckets[i] {
				for k, level := range e.columns {
					if id := g.major + int(level); s.from <= id && id < s.to {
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
	// Levels with few ties go first, which adds the least error.
	f := &factor{pivots: make([]float64, size)}
	for limit, left := 1, size; left > 0 && ctx.Err() == nil; limit += 1 + limit/4 {
		for level := range n.ties {
			if !n.gone[level] && n.degrees[level] <= limit {
				f.eliminate(n, int32(level))
				left--
			}
		}
	}
	f.backward = edges[float64]{slices.Clone(f.forward.rows), slices.Clone(f.forward.columns), slices.Clone(f.forward.weights)}
	slices.Reverse(f.backward.rows)
	slices.Reverse(f.backward.columns)
	slices.Reverse(f.backward.weights)
	return f, ctx.Err()
}

func (f *factor) eliminate(n *network, level int32) {
	for _, t := range n.ties[level] {
		n.degrees[t.to]--
	}
	star := n.merge(n.ties[level])
	n.ties[level], n.gone[level] = nil, true
	f.pivots[level] = n.bridge(star)
	for _, t := range star {
		e := &f.forward
		e.rows, e.columns, e.weights = append(e.rows, t.to), append(e.columns, level), append(e.weights, t.weight/f.pivots[level])
	}
}

// merge returns, in the same memory, one tie for each neighbour that remains.
func (n *network) merge(ties []tie) []tie {
	star := ties[:0]
	for _, t := range ties {
		if place := n.places[t.to]; place > 0 {
			star[place-1].weight += t.weight
		} else if !n.gone[t.to] {
			star = append(star, t)
			n.places[t.to] = int32(len(star))
		}
	}
	for _, t := range star {
		n.places[t.to] = 0
	}
	return slices.DeleteFunc(star, func(t tie) bool { return t.weight <= 0 })
}

// bridge ties each of a node's neighbours to a heavier one, drawn by weight, and returns their whole weight.
func (n *network) bridge(star []tie) (total float64) {
	slices.SortFunc(star, func(a, b tie) int { return cmp.Compare(b.weight, a.weight) })
	n.sums = n.sums[:0]
	for _, t := range star {
		total += t.weight
		n.sums = append(n.sums, total)
	}
	for i := 1; i < len(star); i++ {
		heavier := n.sums[i-1]
		a, b := star[i].to, star[sort.SearchFloat64s(n.sums[:i-1], n.random.Float64()*heavier)].to
		weight := star[i].weight * (heavier / total)
		n.ties[a], n.ties[b] = append(n.ties[a], tie{b, weight}), append(n.ties[b], tie{a, weight})
		n.degrees[a]++
		n.degrees[b]++
	}
	return total
}
