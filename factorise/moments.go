package factorise

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/ring"
)

// A polynomial is a sum of monomials in numbers less their pilots, and factors.
type polynomial []term

type term struct {
	monomial
	coefficient dd.Float
}

var unity = polynomial{{"", dd.From(1)}}

func (p polynomial) times(q polynomial) (product polynomial) {
	for _, a := range p {
		for _, b := range q {
			product = append(product, term{a.times(b.monomial), a.coefficient.Mul(b.coefficient)})
		}
	}
	return product.collect()
}

// collect sums like terms. It keeps those that cancel, so that the pilots do not decide which there are.
func (p polynomial) collect() polynomial {
	slices.SortFunc(p, func(a, b term) int { return cmp.Compare(a.monomial, b.monomial) })
	collected := p[:0]
	for _, t := range p {
		if last := len(collected) - 1; last >= 0 && collected[last].monomial == t.monomial {
			collected[last].coefficient = collected[last].coefficient.Add(t.coefficient)
		} else {
			collected = append(collected, t)
		}
	}
	return collected
}

// centre rewrites a polynomial in numbers as one in those numbers less their pilots.
func centre(monomials []*proto.Monomial, pilots []float64) (sum polynomial) {
	for _, m := range monomials {
		product := polynomial{{"", dd.From(m.Coefficient)}}
		for _, operand := range m.Operands {
			factor := polynomial{{newMonomial(int(operand)), dd.From(1)}}
			if int(operand) < len(pilots) {
				factor = append(factor, term{"", dd.From(pilots[operand])})
			}
			product = product.times(factor)
		}
		sum = append(sum, product...)
	}
	return sum.collect()
}

// A column is one of the cofactor's z, or all those of a category.
type column struct {
	place      int // In z, or among the categories.
	categories []int
	polynomial
	mixed bool // No one node has it.
}

// moments is the part of a cofactor that views sum: what has a product in it or,
// if there is a tilt, all of it.
type moments[T kernel.Real] struct {
	*evaluation[T]
	by []int

	// The cofactor, or with groups or a tilt those of each group.
	whole  *ring.Cofactor
	byName map[string]*ring.Cofactor
}

// A moment is the sum of the products of two columns. If a is nil, it counts the rows.
type moment[T kernel.Real] struct {
	a, b *column
	view *view[T]
	polynomial
}

func (e *evaluation[T]) newMoments() (*moments[T], error) {
	m := &moments[T]{evaluation: e}
	for _, variable := range e.plan.By {
		m.by = append(m.by, len(e.plan.Categories)+int(variable))
	}
	work := 0
	for x := range m.each(make([]float64, len(e.plan.Numbers))) {
		for _, t := range x.polynomial {
			e.sum(x.view, t.monomial)
		}
		if work += len(x.polynomial); len(x.view.recipes) > maxSums || work > 16*maxSums {
			return nil, errSums
		}
	}
	return m, nil
}

// columns returns those that are not helpers, and sets the pilots of the products among the numbers.
func (m *moments[T]) columns(pilots []float64) []*column {
	plan := m.plan
	columns := []*column{{polynomial: unity}}
	for j := range len(plan.Numbers) - int(plan.HelperNumbers) {
		columns = append(columns, &column{place: 1 + j, polynomial: polynomial{{newMonomial(j), dd.From(1)}}})
	}
	first := len(columns)
	for c := range modelled(plan) {
		columns = append(columns, &column{place: c, categories: []int{c}, polynomial: unity})
	}
	for _, product := range plan.Products {
		p := centre(product.Polynomial, pilots)
		if len(product.Categories) == 0 {
			if len(p) > 0 && p[0].monomial == "" {
				pilots[product.Place], p[0].coefficient = p[0].coefficient.Hi, dd.From(p[0].coefficient.Lo)
			}
			*columns[1+product.Place] = column{1 + int(product.Place), nil, p, true}
			continue
		}
		c := columns[first+int(product.Place)]
		c.categories, c.polynomial, c.mixed = nil, p, true
		for _, category := range product.Categories {
			c.categories = append(c.categories, int(category))
		}
	}
	return columns
}

// each yields the moments, given the pilots of the nodes' numbers.
func (m *moments[T]) each(pilots []float64) iter.Seq[moment[T]] {
	plan, views := m.plan, map[string]*view[T]{}
	viewBy := func(groups ...[]int) *view[T] {
		key := fmt.Sprint(groups)
		if views[key] == nil {
			views[key] = m.viewOf(m.nodes[0], ring.SumProduct, slices.Concat(append(groups, m.by)...))
		}
		return views[key]
	}
	return func(yield func(moment[T]) bool) {
		if len(plan.Weights) > 0 && !plan.Uncounted && !yield(moment[T]{view: viewBy(), polynomial: unity}) || !m.higher {
			return
		}
		weight := unity
		for _, factor := range plan.Weights {
			weight = weight.times(polynomial{{newMonomial(len(plan.Numbers) + int(factor)), dd.From(1)}})
		}
		if plan.Tilt != nil {
			weight = weight.times(centre(plan.Tilt, pilots))
		}
		columns := m.columns(pilots)
		for j, b := range columns {
			weighted := b.times(weight)
			for _, a := range columns[:j+1] {
				wanted := plan.Scored == nil || a.is(*plan.Scored) || b.is(*plan.Scored)
				if wanted && (a.mixed || b.mixed || plan.Tilt != nil) && !yield(moment[T]{a, b, viewBy(a.categories, b.categories), a.times(weighted)}) {
					return
				}
			}
		}
	}
}

func (c *column) is(category uint32) bool { return c.categories != nil && c.place == int(category) }

// start makes the empty cofactor, given the pilots of the nodes' numbers.
func (m *moments[T]) start(pilots []float64) {
	m.columns(pilots)
	m.whole, m.byName = ring.Zero(pilots), map[string]*ring.Cofactor{}
	m.whole.Precise = m.plan.Precise
}

// group returns the cofactor of the group that has this name.
func (m *moments[T]) group(name string) *ring.Cofactor {
	if m.byName[name] == nil {
		m.byName[name] = ring.Zero(m.whole.Pilots)
		m.byName[name].Precise = m.plan.Precise
	}
	return m.byName[name]
}

// finish adds the views' sums to the cofactors, and those to a partial.
func (m *moments[T]) finish(partial *proto.Partial, roots []*visitor[T]) {
	var assemblies []*assembly[T]
	for _, v := range roots {
		assemblies = append(assemblies, &assembly[T]{m, v, map[*view[T]][]*ring.Cofactor{}, map[[2]any][]int{}})
	}
	for x := range m.each(m.whole.Pilots) {
		for _, a := range assemblies {
			a.add(x)
		}
	}
	partial.Cofactor = m.whole.Encode()
	for _, name := range slices.Sorted(maps.Keys(m.byName)) {
		partial.Groups = append(partial.Groups, &proto.Group{Value: []byte(name), Cofactor: m.byName[name].Encode()})
	}
}

// An assembly puts the sums of one visitor's views in their cofactors.
type assembly[T kernel.Real] struct {
	*moments[T]
	visitor *visitor[T]
	// For each entry of a view, its cofactor, and the place there of a column's level.
	homes  map[*view[T]][]*ring.Cofactor
	levels map[[2]any][]int
}

// spell returns the values that an entry has of some categories.
func (a *assembly[T]) spell(sums *accumulator[T], categories []int, entry int) string {
	values := make([]string, len(categories))
	for i, c := range categories {
		values[i] = string(a.visitor.spellings(c).At(int(sums.entries.Tuple(entry)[slices.Index(sums.groups, c)])))
	}
	return ring.Tuple(values)
}

func (a *assembly[T]) homesOf(sums *accumulator[T]) []*ring.Cofactor {
	homes := a.homes[sums.view]
	for entry := len(homes); entry < sums.totals.ids; entry++ {
		home := a.whole
		if a.by != nil || a.plan.Tilt != nil {
			home = a.group(a.visitor.spellGroup(func(k int) int64 { return sums.entries.Tuple(entry)[slices.Index(sums.groups, a.by[k])] }))
		}
		homes = append(homes, home)
	}
	a.homes[sums.view] = homes
	return homes
}

func (a *assembly[T]) levelsOf(sums *accumulator[T], c *column) []int {
	if c == nil || c.categories == nil {
		return nil
	}
	key := [2]any{sums.view, c.place}
	if a.levels[key] == nil {
		levels := make([]int, sums.totals.ids)
		for entry, home := range a.homesOf(sums) {
			levels[entry] = home.Level(c.place, a.spell(sums, c.categories, entry))
		}
		a.levels[key] = levels
	}
	return a.levels[key]
}

func (a *assembly[T]) add(x moment[T]) {
	sums := a.visitor.multiplier.of(x.view)
	places := make([]int, len(x.polynomial))
	for i, t := range x.polynomial {
		places[i] = x.view.places[t.monomial]
	}
	first, second := a.levelsOf(sums, x.a), a.levelsOf(sums, x.b)
	for entry, c := range a.homesOf(sums) {
		var sum dd.Float
		size := 0.0
		for i, t := range x.polynomial {
			part := t.coefficient.Mul(sums.totals.at(places[i], entry))
			sum, size = sum.Add(part), size+math.Abs(part.Hi)
		}
		switch {
		case x.a == nil:
			c.AddRows(sum)
		case first != nil:
			c.AddPair(first[entry], second[entry], sum)
		case second != nil:
			level := c.Levels[second[entry]].Sums
			level[x.a.place] = level[x.a.place].Add(sum)
		default:
			if c.AddMoment(x.a.place, x.b.place, sum); x.a == x.b && x.a.place > 0 {
				c.Scales[x.a.place-1] += size - sum.Hi // Rounding follows the parts, even if they cancel.
			}
		}
	}
}
