package factorise

import (
	"fmt"
	"slices"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/ring"
)

// A view is some sums of monomials over a node's subtree, in one semiring, for
// each of the node's keys and each value of some groups. A monomial's sum is that
// of the node's own part of it times one sum from a view of each arm. Views that
// ask the same of a subtree share it, so each such sum is computed once.
type view[T kernel.Real] struct {
	node     *node[T]
	semiring *ring.Semiring
	// A group is a category, or a variable counted after the categories. The node's
	// own come first, and are these columns of its words; then each arm's in turn.
	groups, own []int
	arms        []*view[T]

	places map[monomial]int
	// For each sum, a place in locals and then the place of a sum in each arm's view.
	recipes [][]int
	// The node's own parts, as places among its numbers and then its factors.
	locals      [][]int
	localPlaces map[monomial]int

	// The message. With groups, an entry is a key and a value of each; else it is a key.
	totals *totals[T]
	byKey  runs
	values [][]int64 // Of each group, by entry.
}

// A monomial holds its operands in order, as bytes can be a map's key.
type monomial string

func newMonomial(operands ...int) monomial {
	slices.Sort(operands)
	m := make([]byte, 0, 2*len(operands))
	for _, operand := range operands {
		m = append(m, byte(operand>>8), byte(operand))
	}
	return monomial(m)
}

func (m monomial) operands() []int {
	operands := make([]int, len(m)/2)
	for i := range operands {
		operands[i] = int(m[2*i])<<8 | int(m[2*i+1])
	}
	return operands
}

func (m monomial) times(other monomial) monomial {
	if m == "" || other == "" {
		return m + other
	}
	product := make([]byte, 0, 32)
	for ; m != "" && other != ""; m = m[2:] {
		if other[:2] < m[:2] {
			m, other = other, m
		}
		product = append(product, m[:2]...)
	}
	return monomial(append(append(product, m...), other...))
}

// maxSums bounds the sums of one view.
const maxSums = 1 << 20

var errSums = fmt.Errorf("the job needs over %d different sums of products across tables, which is the limit; use fewer terms", maxSums)

// viewOf returns the view of n's subtree by those of some groups that lie in it.
func (e *evaluation[T]) viewOf(n *node[T], semiring *ring.Semiring, groups []int) *view[T] {
	v := &view[T]{node: n, semiring: semiring, places: map[monomial]int{}, localPlaces: map[monomial]int{}}
	for _, g := range slices.Compact(slices.Sorted(slices.Values(groups))) {
		if column := e.columnOf(n, g); column >= 0 {
			v.groups, v.own = append(v.groups, g), append(v.own, column)
		}
	}
	groups = slices.DeleteFunc(slices.Clone(groups), func(g int) bool { return slices.Contains(v.groups, g) })
	for _, arm := range n.arms {
		v.arms = append(v.arms, e.viewOf(arm, semiring, groups))
		v.groups = append(v.groups, v.arms[len(v.arms)-1].groups...)
	}
	if at := slices.IndexFunc(n.views, func(old *view[T]) bool { return old.semiring == semiring && slices.Equal(old.groups, v.groups) }); at >= 0 {
		return n.views[at]
	}
	n.views = append(n.views, v)
	return v
}

// columnOf returns which of a node's words hold a group, or -1.
func (e *evaluation[T]) columnOf(n *node[T], group int) int {
	if variable := group - len(e.plan.Categories); variable >= 0 {
		return slices.Index(n.Variables, uint32(variable))
	} else if c := slices.Index(n.Categories, uint32(group)); c >= 0 {
		return len(n.Variables) + c
	}
	return -1
}

// sum returns the place in v of the sum of a monomial, whose operands all lie in its subtree.
func (e *evaluation[T]) sum(v *view[T], m monomial) int {
	if place, ok := v.places[m]; ok {
		return place
	}
	n := v.node
	var local []int
	parts := make([][]int, len(n.arms))
	for _, operand := range m.operands() {
		if own := e.operandOf(n, operand); own >= 0 {
			local = append(local, own)
		} else {
			a := slices.IndexFunc(n.arms, func(arm *node[T]) bool { return e.holds(arm, operand) })
			parts[a] = append(parts[a], operand)
		}
	}
	key := newMonomial(local...)
	if _, ok := v.localPlaces[key]; !ok {
		v.localPlaces[key], v.locals = len(v.locals), append(v.locals, local)
	}
	recipe := []int{v.localPlaces[key]}
	for a, arm := range v.arms {
		recipe = append(recipe, e.sum(arm, newMonomial(parts[a]...)))
	}
	v.places[m], v.recipes = len(v.recipes), append(v.recipes, recipe)
	return len(v.recipes) - 1
}

// operandOf returns the place of an operand among a node's numbers and factors, or -1.
func (e *evaluation[T]) operandOf(n *node[T], operand int) int {
	if factor := operand - len(e.plan.Numbers); factor < 0 {
		return slices.Index(n.Numbers, uint32(operand))
	} else if f := slices.Index(n.Factors, uint32(factor)); f >= 0 {
		return len(n.Numbers) + f
	}
	return -1
}

func (e *evaluation[T]) holds(n *node[T], operand int) bool {
	return e.operandOf(n, operand) >= 0 || slices.ContainsFunc(n.arms, func(arm *node[T]) bool { return e.holds(arm, operand) })
}
