package coordinator

import (
	"errors"
	"maps"
	"slices"

	"github.com/cofactor/cofactor/factorise"
	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/ring"
	"github.com/cofactor/cofactor/table"
)

// A total is the sum of a plan's partials.
type total struct {
	*plan
	cofactor        *ring.Cofactor
	own, replicated []*proto.Census // Of each node.
	groups          map[string]*ring.Cofactor
	totals          []*proto.Totals
	// notes are warnings for whatever is answered from it.
	notes []string
}

var errMismatch = errors.New("the partial sums are not of the same tables")

// add adds a partial, whose memory it takes over.
func (t *total) add(partial *proto.Partial) error {
	cofactor, err := ring.Decode(partial.GetCofactor(), len(t.Numbers), len(t.Categories))
	if err != nil {
		return err
	} else if len(partial.Own) != len(t.Nodes) || len(partial.Replicated) != len(t.Nodes) {
		return errMismatch
	}
	t.totals = append(t.totals, partial.Totals...)
	for _, group := range partial.Groups {
		part, err := ring.Decode(group.Cofactor, len(t.Numbers), len(t.Categories))
		if err != nil {
			return err
		} else if sum := t.groups[string(group.Value)]; sum != nil {
			sum.Add(part)
		} else if t.groups == nil {
			t.groups = map[string]*ring.Cofactor{string(group.Value): part}
		} else {
			t.groups[string(group.Value)] = part
		}
	}
	if t.cofactor == nil {
		t.cofactor, t.own, t.replicated = cofactor, partial.Own, partial.Replicated
		return nil
	}
	t.cofactor.Add(cofactor)
	for n, replicated := range partial.Replicated {
		if len(replicated.UsedRows) != len(t.replicated[n].UsedRows) {
			return errMismatch
		}
		for b, marks := range replicated.UsedRows {
			t.replicated[n].UsedRows[b] |= marks
		}
		factorise.AddCensus(t.own[n], partial.Own[n])
	}
	return nil
}

// offCentre reports whether some number was summed about a pilot so far from its
// values that their spread is lost, or nearly.
func (t *total) offCentre() bool { return lost(t.cofactor, 1e6, func(int) bool { return true }) }

// cancels reports whether some product's parts cancel beyond even what double-double holds.
func (t *total) cancels() bool {
	product := func(j int) bool {
		return slices.ContainsFunc(t.Products, func(p *proto.Product) bool { return p.Categories == nil && int(p.Place) == j && len(p.Polynomial) > 1 })
	}
	return slices.ContainsFunc(append(slices.Collect(maps.Values(t.groups)), t.cofactor), func(c *ring.Cofactor) bool { return lost(c, 1e18, product) })
}

// lost reports whether rounding in one of some numbers follows over so many times their spread.
func lost(c *ring.Cofactor, ratio float64, among func(number int) bool) bool {
	for j, scale := range c.Scales {
		sum := c.Moment(0, 1+j)
		if spread := c.Moment(1+j, 1+j).Sub(sum.Mul(sum.Div(c.Count()))).Hi; c.Count().Hi > 0 && !(scale <= ratio*spread) && among(j) {
			return true
		}
	}
	return false
}

// rows returns the number of joined rows.
func (t *total) rows() dd.Float { return t.cofactor.Rows() }

// sumGroups makes the cofactor that of all the groups' rows.
func (t *total) sumGroups() {
	for _, name := range slices.Sorted(maps.Keys(t.groups)) {
		t.cofactor.Add(t.groups[name])
	}
}

// A group is the sums over the rows that have some values of --by.
type group struct {
	values   []string
	cofactor *ring.Cofactor
	// folds holds those of each fold, if there are any. They are like the cofactor.
	folds []*ring.Cofactor
}

// split returns the groups in the order of their values, or the whole if there are none.
func (t *total) split() (groups []*group) {
	if t.by == nil && t.Tilt == nil {
		return []*group{{cofactor: t.cofactor}}
	}
	byValues, named := map[string]*group{}, len(t.grouped())
	for _, tuple := range slices.Sorted(maps.Keys(t.groups)) {
		values := ring.Untuple(tuple)
		if len(values) <= max(1, len(t.by)) {
			values = values[:named]
		} else { // Some value holds the separator, and will be refused as not UTF-8.
			values = append([]string{tuple}, values[1:]...)[:named]
		}
		g, part := byValues[ring.Tuple(values)], t.groups[tuple]
		if g == nil {
			g = &group{values: values, cofactor: part}
			if byValues[ring.Tuple(values)], groups = g, append(groups, g); t.folded {
				g.cofactor = ring.Zero(part.Pilots)
			}
		}
		if t.folded {
			g.cofactor.Add(part)
			g.folds = append(g.folds, part)
		}
	}
	for _, g := range groups {
		for f, fold := range g.folds {
			g.folds[f] = fold.Like(g.cofactor)
		}
	}
	slices.SortFunc(groups, func(a, b *group) int {
		for k, value := range a.values {
			if order := table.CompareSpelt(t.by[k].Expr.Type, value, b.values[k]); order != 0 {
				return order
			}
		}
		return 0
	})
	return groups
}
