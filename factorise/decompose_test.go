package factorise

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/cofactor/cofactor/internal/property"
)

func hypergraph(edges ...[]int) (relations []Relation) {
	for _, variables := range edges {
		relations = append(relations, Relation{Variables: variables, Rows: 1e6})
	}
	return relations
}

func cycle(n int) (edges [][]int) {
	for v := range n {
		edges = append(edges, []int{v, (v + 1) % n})
	}
	return edges
}

func TestWidthsOfKnownHypergraphs(t *testing.T) {
	for _, c := range []struct {
		name  string
		edges [][]int
		width float64
	}{
		{"triangle", cycle(3), 1.5},
		{"4-cycle", cycle(4), 2},
		{"12-cycle", cycle(12), 2},
		{"4-clique", append(cycle(4), []int{0, 2}, []int{1, 3}), 2},
		{"two triangles on an edge", append(cycle(4), []int{0, 2}), 1.5},
		{"two triangles on a vertex", append(cycle(3), []int{2, 3}, []int{3, 4}, []int{4, 2}), 1.5},
		{"every three of four", [][]int{{0, 1, 2}, {0, 1, 3}, {0, 2, 3}, {1, 2, 3}}, 1.333333},
	} {
		width := 0.0
		for _, bag := range Decompose(hypergraph(c.edges...)) {
			width = max(width, bag.Width)
		}
		if width != c.width {
			t.Errorf("%s has width %v, want %v", c.name, width, c.width)
		}
	}
}

func TestBagsMakeAnyJoinAcyclic(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		variables := rapid.IntRange(0, rapid.SampledFrom([]int{4, 6, 14}).Draw(t, "last"))
		relations := hypergraph(rapid.SliceOfN(rapid.SliceOfNDistinct(variables, 2, 3, rapid.ID), 4, 16).Draw(t, "edges")...)
		var core []Relation
		_, cyclic := JoinTree(relations, 0, false)
		for _, r := range cyclic {
			core = append(core, relations[r])
		}
		for _, bag := range Decompose(core) {
			for i, guards := range bag.Guards {
				if len(guards) == 0 || slices.ContainsFunc(guards, func(r int) bool { return !slices.Contains(core[r].Variables, bag.Variables[i]) }) {
					t.Fatalf("%+v does not bind variable %d by relations that have it", bag, bag.Variables[i])
				}
			}
			relations = append(relations, bag.Relation)
		}
		for root := range relations {
			if _, cyclic := JoinTree(relations, root, false); cyclic != nil {
				t.Fatalf("of %v, %v are still cyclic", relations, cyclic)
			}
		}
	})
}
