package factorise

import (
	"slices"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
)

// With groups, each of the root's rows is in one, and what goes up is as without
// them. What comes down is for each key in each group, and a row of a held node is
// visited once for each group that its key is in.

// grouped reports whether the visitors sum a cofactor for each group.
func (e *evaluation[T]) grouped() bool { return e.plan.By != nil && e.plan.Tilt == nil }

// A ledger is sums by an id and, if there are groups, by group. Each such pair is a cell.
type ledger[T kernel.Real] struct {
	*sums[T]
	index *keys.Index // Nil if a cell is an id.
	words []int64
	ids   []int32
}

// newLedger returns a ledger that has room for so many ids if there are no groups, and a spare row.
func (e *evaluation[T]) newLedger(ids, width int) *ledger[T] {
	if !e.grouped() {
		return &ledger[T]{sums: newSums[T](ids+1, width)}
	}
	l := &ledger[T]{sums: newSums[T](1, width), index: keys.NewIndex(2, max(ids, 1<<19))}
	var box keys.Box
	box.Cover([][]int64{{0, int64(max(0, ids-1))}, {0, 0}}, 2)
	l.index.Reserve(box, 0)
	return l
}

func (l *ledger[T]) add(ids []int32, groups []int64, z kernel.Rows[T], w []T) {
	if l.index != nil {
		l.words, l.ids = kernel.Words(l.words, ids), memory.Resize(l.ids, len(ids))
		l.index.Insert(l.ids, [][]int64{l.words, groups})
		l.reserve(l.index.Len() + 1)
		ids = l.ids
	}
	l.sums.add(ids, z, w)
}

func (l *ledger[T]) cells() int {
	if l.index == nil {
		return l.Len()
	}
	return l.index.Len()
}

// place returns the id and the group of a cell.
func (l *ledger[T]) place(cell int) (id, group int) {
	if l.index == nil {
		return cell, 0
	}
	return int(l.index.Tuple(cell)[0]), int(l.index.Tuple(cell)[1])
}

// A grouper finds the groups of a visitor's rows, and sums their squares by group.
type grouper[T kernel.Real] struct {
	// At the root, groups are numbered by these columns of words, and places is their numbers in the job.
	by     []int
	index  *keys.Index
	places []int64

	// Row i of the upper triangle of ZᵀWZ, from column i&^3.
	squares []*sums[T]

	picker       picker[T]
	links        [][]int32
	weights      []T
	matched      []T
	part         []T
	ids          []int32
	picks, found []int32
	groups       []int64
}

func newGrouper[T kernel.Real](n *node[T], by []uint32) *grouper[T] {
	g := &grouper[T]{picker: picker[T]{repeats: true}}
	if n.parent == nil {
		for _, variable := range by {
			g.by = append(g.by, slices.Index(n.Variables, variable))
		}
		g.index = keys.NewIndex(len(by), 1<<15)
	}
	for i := range 1 + len(n.Numbers) {
		g.squares = append(g.squares, newSums[T](0, 1+len(n.Numbers)+n.above-i&^3))
	}
	return g
}

// divide has the visitor sum a matched block, with the group of each row.
func (g *grouper[T]) divide(v *visitor[T], b *block[T]) error {
	if g.index != nil {
		g.ids = memory.Resize(g.ids, b.rows)
		g.index.Insert(g.ids, v.keyOf(b, g.by))
		g.groups = kernel.Words(g.groups, g.ids)
		return v.sum(b, kernel.Rows[T]{}, g.groups)
	}
	g.links, g.matched = memory.Extend(g.links, len(v.links)), append(g.matched[:0], v.w(b)...)
	for i, l := range v.links {
		g.links[i] = append(g.links[i][:0], l.ids...)
	}
	parent := len(v.links) - 1
	for _, h := range v.node.hearings {
		err := h.byKey.expand(g.links[parent], &g.picks, &g.found, func(cells []int32, _ bool) error {
			for i := range parent {
				v.links[i].ids = kernel.Pick(v.links[i].ids, g.links[i], g.picks)
			}
			v.links[parent].ids = append(v.links[parent].ids[:0], cells...)
			g.weights, g.part, g.groups = kernel.Pick(g.weights, g.matched, g.picks), kernel.Pick(g.part, h.outside, cells), kernel.Pick(g.groups, h.groups, cells)
			kernel.Mul(g.weights, g.weights, g.part)
			v.weights = g.weights
			return v.sum(g.picker.pick(b, g.picks), h.heard, g.groups)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// square adds the products of the node's own columns of z with those up to the end of what it hears.
func (g *grouper[T]) square(z kernel.Rows[T], numbers [][]T, groups []int64, w []T) {
	g.ids, g.part = memory.Resize(g.ids, len(w)), memory.Resize(g.part, len(w))
	narrow(g.ids, groups)
	_, highest := kernel.Span(g.ids)
	for i, square := range g.squares {
		weights := w
		if i > 0 {
			kernel.Mul(g.part, w, numbers[i-1])
			weights = g.part
		}
		square.reserve(int(highest) + 1)
		square.add(g.ids, kernel.Rows[T]{Data: z.Data[i&^3:], Stride: z.Stride}, weights)
	}
}

// at returns an entry of a group's ZᵀWZ. Nothing may be added afterwards.
func (g *grouper[T]) at(group, i, j int) dd.Float {
	if total := g.squares[i].total(); group < total.Len() {
		return kernel.Wide(total.Row(group)[j-i&^3])
	}
	return dd.Float{}
}

// name finds the places of a root visitor's groups among the job's.
func (g *grouper[T]) name(v *visitor[T]) {
	g.places = make([]int64, g.index.Len())
	v.groups.Insert(g.places, func(i int) []byte { return []byte(v.spellGroup(func(k int) int64 { return g.index.Tuple(i)[k] })) })
}
