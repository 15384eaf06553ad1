package factorise

import (
	"fmt"
	"slices"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/ring"
	"github.com/cofactor/cofactor/table"
	"github.com/cofactor/cofactor/table/inline"
)

// newAggregates returns the root's view for each of the plan's aggregates.
func (e *evaluation[T]) newAggregates() (views []*view[T], err error) {
	for _, a := range e.plan.Aggregates {
		semiring := ring.Semirings[a.Semiring]
		if semiring == nil {
			return nil, fmt.Errorf("there is no semiring %.40q", a.Semiring)
		}
		var groups []int
		for _, variable := range a.Groups {
			groups = append(groups, len(e.plan.Categories)+int(variable))
		}
		v := e.viewOf(e.nodes[0], semiring, groups)
		for _, t := range centre(a.Polynomial, nil) {
			e.sum(v, t.monomial)
		}
		views = append(views, v)
	}
	return views, nil
}

// totals returns what a visitor of the root has summed of the aggregates.
func (v *visitor[T]) totals(views []*view[T]) (all []*proto.Totals) {
	alike := map[string]*proto.Totals{}
	for i, view := range views {
		a, sums := v.plan.Aggregates[i], v.multiplier.of(view)
		key := fmt.Sprint(a.Semiring, a.Groups)
		if alike[key] == nil {
			alike[key] = &proto.Totals{Groups: v.tabulate(a.Groups, sums)}
			all = append(all, alike[key])
		}
		values := memory.Make[dd.Float](sums.totals.ids)
		for _, t := range centre(a.Polynomial, nil) {
			place := view.places[t.monomial]
			for entry := range values {
				if sum := sums.totals.at(place, entry); view.semiring == ring.SumProduct {
					values[entry] = values[entry].Add(sum.Mul(t.coefficient))
				} else {
					values[entry] = dd.From(sum.Hi)
				}
			}
		}
		alike[key].Aggregates, alike[key].Values = append(alike[key].Aggregates, uint32(i)), append(alike[key].Values, memory.Cast[float64](values)...)
	}
	return all
}

// tabulate returns the values of some variables in each entry, as a table.
func (v *visitor[T]) tabulate(variables []uint32, sums *accumulator[T]) *proto.Source {
	n := sums.totals.ids
	var columns []*proto.Column
	var vectors []*table.Vector
	for _, variable := range variables {
		vector, kind := &table.Vector{}, v.typeOf(variable)
		words := sums.entries.Column(nil, slices.Index(sums.groups, len(v.plan.Categories)+int(variable)), 0, n)
		query.Decode(vector, kind, words, v.dictionary(func(n *node[T]) int { return slices.Index(n.Variables, variable) }))
		columns, vectors = append(columns, &proto.Column{Type: kind}), append(vectors, vector)
	}
	groups := inline.New("", columns)
	inline.Append(groups, vectors, n)
	return groups
}

// typeOf returns the type of a variable that is some scan's key, computed or not.
func (e *evaluation[T]) typeOf(variable uint32) table.Type {
	for _, n := range e.nodes {
		computed := n.Computed.GetKeys()
		if k := slices.Index(n.Variables, variable); k >= 0 && k < len(n.scan.Keys) {
			return n.scan.Keys[k].Type
		} else if k >= 0 && len(n.Variables)-k < len(computed) {
			return computed[len(computed)-(len(n.Variables)-k)].Type
		}
	}
	return table.Null
}
