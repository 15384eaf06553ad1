package factorise

import (
	"slices"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/ring"
	"github.com/cofactor/cofactor/table"
)

// finish adds the visitor's part to the cofactor of each group, or to the one.
// Every node must have been visited.
func (v *visitor[T]) finish(cofactors []*ring.Cofactor) {
	if v.grouper != nil && v.node.parent == nil { // It numbered the groups in its own way.
		own := make([]*ring.Cofactor, len(v.grouper.places))
		for g, place := range v.grouper.places {
			own[g] = cofactors[place]
		}
		cofactors = own
	}
	v.finishMoments(cofactors)
	places := make([][]int, len(v.plan.Categories)) // Without groups, of each category's codes.
	for k := range v.byLevel {
		places[v.node.Categories[k]] = v.finishLevels(cofactors, k)
	}
	place := func(c *ring.Cofactor, level int64) int {
		code, category := int(level)/len(places), int(level)%len(places)
		for len(places[category]) <= code {
			places[category] = append(places[category], -1)
		}
		if places[category][code] < 0 || v.grouper != nil {
			places[category][code] = c.Level(category, string(v.spellings(category).At(code)))
		}
		return places[category][code]
	}
	for _, crossing := range v.crossings {
		if v.grouper == nil {
			cofactors[0].ReservePairs(len(crossing.byProfiles.sums))
		}
		crossing.each(func(a, b int64, group int, count T) {
			c := cofactors[group]
			c.AddPair(place(c, a), place(c, b), kernel.Wide(count))
		})
	}
}

func (v *visitor[T]) finishMoments(cofactors []*ring.Cofactor) {
	n, own := v.node, len(v.node.Numbers)
	for g, c := range cofactors {
		at := func(i, j int) dd.Float { return v.grouper.at(g, i, j) }
		if v.grouper == nil {
			at = v.gram.At
		}
		if n.parent == nil {
			c.AddMoment(0, 0, at(0, 0))
		}
		for i, number := range n.layout[:own] {
			c.AddMoment(0, 1+number, at(0, 1+i))
			for j := i; j < own+n.above; j++ {
				if other := n.layout[j]; other >= 0 && v.owners[other].rank <= n.rank {
					c.AddMoment(1+number, 1+other, at(1+i, 1+j))
				}
			}
		}
	}
	if v.spread == nil {
		return
	}
	spreads := v.spread.total()
	for cell := range v.spread.cells() {
		_, g := v.spread.place(cell)
		eachProduct(len(n.scan.Numbers), func(i, j, place int) {
			cofactors[g].AddMoment(1+n.layout[i], 1+n.layout[j], kernel.Wide(spreads.Row(cell)[place]))
		})
	}
}

// finishLevels adds the sums of one of the node's categories, and returns the last place given to each of its codes.
func (v *visitor[T]) finishLevels(cofactors []*ring.Cofactor, k int) (places []int) {
	n, sums := v.node, v.byLevel[k]
	total, layout := sums.total(), n.layout
	if slices.Contains(n.helpers, k) {
		layout = nil
	}
	cells := make([][]int, len(cofactors))
	for cell := range sums.cells() {
		if _, g := sums.place(cell); !vacant(total.Row(cell)[:1+len(layout)]) {
			cells[g] = append(cells[g], cell)
		}
	}
	spellings := v.widener.dictionaries[len(n.Variables)+k]
	places = slices.Repeat([]int{-1}, spellings.Len())
	for g, c := range cofactors {
		code := func(i int) int { code, _ := sums.place(cells[g][i]); return code }
		c.ReservePairs(len(cells[g]))
		for i, l := range c.Places(int(n.Categories[k]), len(cells[g]), func(i int) []byte { return spellings.At(code(i)) }) {
			row, level := total.Row(cells[g][i]), c.Levels[l].Sums
			places[code(i)], level[0] = l, level[0].Add(kernel.Wide(row[0]))
			c.AddPair(l, l, kernel.Wide(row[0]))
			for j, number := range layout {
				if number >= 0 {
					level[1+number] = level[1+number].Add(kernel.Wide(row[1+j]))
				}
			}
		}
	}
	return places
}

// spellings returns the dictionary of a category's codes, as this visitor meets them.
func (v *visitor[T]) spellings(category int) *keys.Dictionary {
	return v.dictionary(func(n *node[T]) int {
		if k := slices.Index(n.Categories, uint32(category)); k >= 0 {
			return len(n.Variables) + k
		}
		return -1
	})
}

// dictionary returns that of the first column of words that find finds in a node.
func (v *visitor[T]) dictionary(find func(*node[T]) int) *keys.Dictionary {
	for _, n := range v.nodes {
		if c := find(n); c >= 0 && n == v.node {
			return v.widener.dictionaries[c]
		} else if c >= 0 {
			return n.dictionaries[c]
		}
	}
	return nil
}

// spellGroup returns the name of the group that has these words of the plan's variables by.
func (v *visitor[T]) spellGroup(word func(k int) int64) string {
	values := make([]string, len(v.plan.By))
	for k, variable := range v.plan.By {
		if t := v.typeOf(variable); table.Coded(t) {
			values[k] = string(v.widener.dictionaries[slices.Index(v.node.Variables, variable)].At(int(word(k))))
		} else {
			values[k] = table.Spell(t, word(k))
		}
	}
	return ring.Tuple(values)
}
