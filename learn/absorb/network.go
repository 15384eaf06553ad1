package absorb

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"
)

// A network ties minor levels together, and stands for its Laplacian. Eliminating a node
// ties all its neighbours to each other; here a random tree with the same expected weights
// stands for those ties (Kyng and Sachdeva's approximate Gaussian elimination).
type network struct {
	ties    [][]tie // Of each level. They may recur, or lead to a level that is gone.
	degrees []int   // How many of a level's ties do not lead to one that is gone.
	gone    []bool
	places  []int32 // One more than a level's place in the star that is being merged, or zero.
	sums    []float64
	random  *rand.Rand
}

type tie struct {
	to     int32
	weight float64
}

func newNetwork(size int) *network {
	return &network{ties: make([][]tie, size), degrees: make([]int, size), gone: make([]bool, size), places: make([]int32, size), random: rand.New(rand.NewPCG(1, 1))}
}

func (n *network) tie(a, b int32, weight float64) {
	n.ties[a], n.ties[b] = append(n.ties[a], tie{b, weight}), append(n.ties[b], tie{a, weight})
	n.degrees[a]++
	n.degrees[b]++
}

// eliminate removes a level, and returns its ties and their whole weight.
func (n *network) eliminate(level int32) (star []tie, total float64) {
	for _, t := range n.ties[level] {
		n.degrees[t.to]--
	}
	star = n.merge(n.ties[level])
	n.ties[level], n.gone[level] = nil, true
	return star, n.bridge(star)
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
		drawn := sort.SearchFloat64s(n.sums[:i-1], n.random.Float64()*heavier)
		n.tie(star[i].to, star[drawn].to, star[i].weight*(heavier/total))
	}
	return total
}
