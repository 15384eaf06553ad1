package factorise

import (
	"context"
	"fmt"
	"slices"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/ring"
	"github.com/cofactor/cofactor/table"
)

// A visitor takes some of a node's rows, each weighted by the joined rows that
// it is in. It sums the node's part of the cofactor, and what its arms must hear.
type visitor[T kernel.Real] struct {
	*matcher[T]
	*evaluation[T]
	census     census
	widener    *widener[T]
	multiplier *multiplier[T] // At the root.
	coders     []*query.Coder // Of the root's keys, to spell those that the job does not know.

	gram      *kernel.Gram[T]
	spread    *sums[T] // The covariances within folded rows.
	down      []*sums[T]
	byLevel   []*sums[T]
	sources   []source
	crossings []*crossing[T]
	byLevels  *tally[T]

	// Of the latest block that was taken: the rows that are in the join, or nil if all are.
	used              []int32
	blocks            int
	ids               []int32
	profiles, buffers [][]int64
	products          kernel.Rows[T]
}

func (e *evaluation[T]) newVisitor(n *node[T], dictionaries []*keys.Dictionary) (*visitor[T], error) {
	w, err := e.newWidener(n, dictionaries)
	if err != nil {
		return nil, err
	}
	own, width := len(n.Numbers), 1+len(n.layout)
	m := newMatcher(n, 1+own+n.heard.Stride, 1+own+n.above, n.gathered)
	v := &visitor[T]{matcher: m, evaluation: e, census: newCensus(), widener: w, sources: n.sources(), byLevels: newTally[T]()}
	v.unmatched, v.gram = v.noteUnmatched, kernel.NewGram[T](1+own, 1+own+n.above)
	if w.unmatched = v.noteUnmatched; n.parent != nil {
		v.links = append(v.links, link[T]{neighbour: n.parent.place, key: n.key, index: n.index, counts: n.outside, gaps: true, given: -1})
	} else {
		v.multiplier = newMultiplier(n)
	}
	for _, arm := range n.arms {
		v.down = append(v.down, newSums[T](arm.index.Len()+1, 1+arm.above))
	}
	v.byLevel = make([]*sums[T], len(n.Categories))
	for _, c := range n.modelled {
		v.byLevel[c] = newSums[T](0, width)
	}
	for _, c := range n.helpers {
		v.byLevel[c] = newSums[T](0, 1)
	}
	v.profiles, v.buffers = make([][]int64, len(v.sources)), make([][]int64, len(v.sources))
	for b, second := range v.sources {
		for a, first := range v.sources[:b] {
			if scored := e.plan.Scored; scored == nil || n.supplies(first, *scored) || n.supplies(second, *scored) {
				v.crossings = append(v.crossings, &crossing[T]{a, b, e.profilesOf(n, first), e.profilesOf(n, second), newTally[T](), newTally[T]()})
			}
		}
	}
	return v, nil
}

// take visits the rows that a block of the node's scan makes, and finds which of its own are used.
func (v *visitor[T]) take(ctx context.Context, b *block[T]) error {
	w := v.widener
	v.used = append(v.used[:0], -1)[:0]
	err := w.widen(ctx, b, func(wide *block[T]) error {
		err := v.visit(wide)
		switch {
		case w.idle():
			if v.used = append(v.used, v.rows...); v.rows == nil {
				v.used = nil
			}
		case !v.node.Bag:
			v.used = w.trace(v.used, v.rows)
		}
		return err
	})
	v.census.own.Widened = w.made
	if v.used != nil && !w.idle() && !slices.IsSorted(v.used) {
		slices.Sort(v.used)
		v.used = slices.Compact(v.used)
	}
	if !b.origin.Replicated && !b.origin.padding {
		v.census.own.Used += int64(b.among(v.used))
	}
	return err
}

func (v *visitor[T]) visit(b *block[T]) error {
	n := v.node
	if b = v.match(b); b.rows == 0 {
		return nil
	} else if b.faulty {
		return v.fault(b)
	}
	if v.multiplier != nil {
		v.multiplier.add(b, v.links, nil)
	}
	at, w := v.pack(b, true), v.w(b)
	if n.above > 0 {
		kernel.Gather(v.z, at, n.heard, v.links[len(n.arms)].ids)
	}
	v.gather(at+n.above, n.gathered)
	if (len(n.Numbers) > 0 || n.parent == nil) && v.plan.Scored == nil {
		v.gram.Add(v.z, v.weights, b.rows)
	}
	for i, down := range v.down {
		down.add(v.links[i].ids, v.z, w)
	}
	v.ids = memory.Resize(v.ids, b.rows)
	if products := b.spread; len(products) > 0 {
		if v.spread == nil {
			v.spread, v.products = newSums[T](1, len(products)), kernel.NewRows[T](blockRows, len(products))
		}
		clear(v.ids)
		kernel.Pack(v.products, products, b.rows)
		v.spread.add(v.ids, v.products, w)
	}
	return v.visitLevels(b, w)
}

func (v *visitor[T]) visitLevels(b *block[T], w []T) error {
	for c, sums := range v.byLevel {
		narrow(v.ids, b.words[len(v.node.Variables)+c])
		_, highest := kernel.Span(v.ids)
		sums.reserve(int(highest) + 1)
		sums.add(v.ids, v.z, w)
	}
	// Counting levels costs their number, so it is done ever less often.
	if v.blocks++; v.blocks&(v.blocks-1) == 0 {
		if err := v.checkLevels(); err != nil {
			return err
		}
	}
	if len(v.crossings) > 0 {
		for i, s := range v.sources {
			v.profiles[i] = v.profileOf(b, s, &v.buffers[i])
		}
	}
	for _, c := range v.crossings {
		if c.byProfiles.add(v.profiles[c.a], v.profiles[c.b], w); c.byProfiles.full() {
			c.drain(v.byLevels)
		}
	}
	return nil
}

// checkLevels stops the job as soon as a category is seen to have too many levels.
func (v *visitor[T]) checkLevels() error {
	for c, sums := range v.byLevel {
		var zero T
		levels, limit := 0, int(v.plan.MaxLevels[v.node.Categories[c]])
		if sums.Len() <= limit {
			continue
		}
		for code := range sums.Len() {
			if sums.Row(code)[0] != zero {
				levels++
			}
		}
		if levels > limit {
			return LevelsError{int(v.node.Categories[c])}
		}
	}
	return nil
}

// A LevelsError says that a category has more levels than the plan allows.
type LevelsError struct{ Category int }

func (LevelsError) Error() string { return "a category has too many levels" }

func (v *visitor[T]) fault(b *block[T]) error {
	n, term, row := v.node, int(b.words[len(b.words)-2][0]), b.words[len(b.words)-1][0]
	var names []string
	var categories, numbers, factors int
	for _, s := range []*proto.Scan{n.scan.Scan, n.Computed} {
		for range s.GetCategories() {
			names, categories = append(names, v.plan.Categories[n.Categories[categories]]+" is"), categories+1
		}
		for range s.GetNumbers() {
			names, numbers = append(names, v.plan.Numbers[n.Numbers[numbers]]+" is"), numbers+1
		}
		for range s.GetFactors() {
			name := v.plan.Factors[n.Factors[factors]] + " is"
			if slices.Contains(n.weights, factors) {
				name = "the weight " + name + " negative,"
			}
			names, factors = append(names, name), factors+1
		}
	}
	var place string
	if row >= 0 {
		place = b.origin.locate(row)
	} else {
		place = v.widener.describe(b)
	}
	return fmt.Errorf("%s: %s infinite or undefined; change the term, or leave such rows out with --where", place, names[term])
}

// noteUnmatched takes examples from the first few blocks that have any.
func (v *visitor[T]) noteUnmatched(l *link[T], b *block[T]) {
	if l.misses++; l.misses > examples || b.origin.padding || v.node.Bag {
		return
	}
	key := v.node.joining(l.key)
	var seen [][]int64
	for row := 0; row < b.rows && len(seen) < examples; row++ {
		if l.ids[row] >= 0 {
			continue
		}
		var words []int64
		for _, k := range key {
			words = append(words, b.words[k][row])
		}
		if !slices.ContainsFunc(seen, func(old []int64) bool { return slices.Equal(old, words) }) {
			seen = append(seen, words)
			noteUnmatched(v.census.of(b.origin.Part), &proto.Unmatched{Neighbour: uint32(l.neighbour), Key: v.spell(key, words)})
		}
	}
}

func (v *visitor[T]) spell(key []int, words []int64) []string {
	spelt := make([]string, len(key))
	for i, k := range key {
		switch t, word := v.node.scan.Keys[k].Type, words[i]; {
		case word == query.Absent && v.node.scan.Keys[k].Optional:
			spelt[i] = "NULL"
		case !table.Coded(t):
			spelt[i] = table.Spell(t, word)
		case word < 0:
			spelt[i] = fmt.Sprintf("%.60q", v.coders[k].Unknown(word))
		default:
			spelt[i] = fmt.Sprintf("%.60q", v.texts.At(int(word)))
		}
	}
	return spelt
}

// finish adds the visitor's part to the cofactor. Every node must have been visited.
func (v *visitor[T]) finish(c *ring.Cofactor) {
	n, own := v.node, len(v.node.Numbers)
	if n.parent == nil {
		c.AddMoment(0, 0, v.gram.At(0, 0))
	}
	for i, number := range n.layout[:own] {
		c.AddMoment(0, 1+number, v.gram.At(0, 1+i))
		for j := i; j < own+n.above; j++ {
			if other := n.layout[j]; other >= 0 && v.owners[other].rank <= n.rank {
				c.AddMoment(1+number, 1+other, v.gram.At(1+i, 1+j))
			}
		}
	}
	if v.spread != nil {
		spread := v.spread.total().Row(0)
		eachProduct(len(n.scan.Numbers), func(i, j, place int) { c.AddMoment(1+n.layout[i], 1+n.layout[j], kernel.Wide(spread[place])) })
	}
	places := make([][]int, len(v.plan.Categories)) // Of each category's codes in c.
	for k, sums := range v.byLevel {
		total, width := sums.total(), 1+len(n.layout)
		if slices.Contains(n.helpers, k) {
			width = 1
		}
		var codes []int
		for code := range total.Len() {
			if !vacant(total.Row(code)[:width]) {
				codes = append(codes, code)
			}
		}
		category, spellings := int(n.Categories[k]), v.widener.dictionaries[len(n.Variables)+k]
		places[category] = slices.Repeat([]int{-1}, total.Len())
		c.ReservePairs(len(codes))
		for i, l := range c.Places(category, len(codes), func(i int) []byte { return spellings.At(codes[i]) }) {
			row, level := total.Row(codes[i]), c.Levels[l].Sums
			places[category][codes[i]] = l
			c.AddPair(l, l, kernel.Wide(row[0]))
			level[0] = level[0].Add(kernel.Wide(row[0]))
			for j, number := range n.layout[:width-1] {
				if number >= 0 {
					level[1+number] = level[1+number].Add(kernel.Wide(row[1+j]))
				}
			}
		}
	}
	for _, crossing := range v.crossings {
		crossing.drain(v.byLevels)
	}
	place := func(level int64) int {
		code, category := int(level)/len(places), int(level)%len(places)
		for len(places[category]) <= code {
			places[category] = append(places[category], -1)
		}
		if places[category][code] < 0 {
			places[category][code] = c.Level(category, string(v.spellings(category).At(code)))
		}
		return places[category][code]
	}
	c.ReservePairs(len(v.byLevels.sums))
	for id, count := range v.byLevels.sums {
		pair := v.byLevels.pairs.Tuple(id)
		c.AddPair(place(pair[0]), place(pair[1]), kernel.Wide(count))
	}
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
