package absorb

import (
	"slices"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/ring"
)

// Nested returns the count for [linear.Clusters]: the levels, less one, of each effect
// that has no level in two clusters. As in fixest, if the clusters are an effect's own
// levels then that effect alone counts, and c is not read. Otherwise c is any cofactor
// of the same rows, with positive weights, that has the effects' categories and the clusters'.
func (m *Model) Nested(c *ring.Cofactor, cluster int) (parameters int) {
	if i := slices.IndexFunc(m.Effects, func(e Effect) bool { return e.Category == cluster }); i >= 0 {
		return len(m.Effects[i].Levels) - 1
	}
	homes, crossed := make([]int, len(c.Levels)), map[int]bool{}
	kernel.Fill(homes, -1)
	for pair, weight := range c.Pairs() {
		level, home := pair[0], pair[1]
		if c.Levels[level].Category == cluster {
			level, home = home, level
		}
		if c.Levels[home].Category != cluster || weight.Hi == 0 {
			continue
		} else if homes[level] >= 0 && homes[level] != home {
			crossed[c.Levels[level].Category] = true
		}
		homes[level] = home
	}
	for _, e := range m.Effects {
		if !crossed[e.Category] {
			parameters += len(e.Levels) - 1
		}
	}
	return parameters
}

// Components numbers, from zero, the sets of levels that rows connect, and returns that of
// each level of each effect. A prediction for levels of different sets is not identified.
// With one effect, every level is a set.
func (m *Model) Components() (components [][]int32, count int) {
	levels := m.number()
	parents := make([]int32, levels.total) // A parent is never after its child.
	for id := range parents {
		parents[id] = int32(id)
	}
	root := func(id int32) int32 {
		for parents[id] != id {
			id, parents[id] = parents[parents[id]], parents[parents[id]]
		}
		return id
	}
	for pair, weight := range m.c.Pairs() {
		if a, b := levels.ids[pair[0]], levels.ids[pair[1]]; min(a, b) >= 0 && weight.Hi != 0 {
			a, b = root(a), root(b)
			parents[max(a, b)] = min(a, b)
		}
	}
	sets := make([]int32, levels.total)
	for id, parent := range parents {
		if sets[id] = sets[parent]; int(parent) == id {
			sets[id] = int32(count)
			count++
		}
	}
	for _, s := range levels.spans {
		components = append(components, sets[s.from:s.to])
	}
	return components, count
}
