package factorise

import (
	"math"
	"slices"
)

// A Relation is a table as an edge of the join's hypergraph.
type Relation struct {
	// Variables lists the join variables that it has a column for.
	Variables []int
	Rows      float64
}

// JoinTree returns the parent of each relation, and -1 for root, such that the
// relations that have any one variable are connected. If there is no such tree,
// it returns instead the relations that form cycles.
//
// Every child costs its parent a look-up a row, so each relation goes under the
// smallest that can take it, and under the root only as a last resort. But where a
// message is as wide as the product of those under it, the tree should be shallow:
// then the root is the first resort.
func JoinTree(relations []Relation, root int, shallow bool) (parents, cyclic []int) {
	parents = make([]int, len(relations))
	parents[root] = -1
	var left []int
	holders := map[int]int{} // How many of the relations left have each variable.
	for r, relation := range relations {
		left = append(left, r)
		for _, v := range relation.Variables {
			holders[v]++
		}
	}
	covers := func(parent, ear int) bool {
		return !slices.ContainsFunc(relations[ear].Variables, func(v int) bool {
			return holders[v] > 1 && !slices.Contains(relations[parent].Variables, v)
		})
	}
	for len(left) > 1 {
		best, least := -1, math.Inf(1)
		for _, parent := range left {
			cost := relations[parent].Rows
			if parent == root && shallow {
				cost = -1
			} else if parent == root {
				cost = math.MaxFloat64
			}
			for _, ear := range left {
				if cost < least && ear != root && ear != parent && covers(parent, ear) {
					best, least, parents[ear] = ear, cost, parent
				}
			}
		}
		if best < 0 {
			return nil, left
		}
		left = slices.DeleteFunc(left, func(r int) bool { return r == best })
		for _, v := range relations[best].Variables {
			holders[v]--
		}
	}
	return parents, nil
}
