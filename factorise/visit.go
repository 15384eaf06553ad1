package factorise

import (
	"fmt"
	"slices"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/ring"
	"github.com/cofactor/cofactor/table"
)

// A visitor takes some of a node's rows, each weighted by the joined rows that
// it is in. It sums the node's part of the cofactor, and what its arms must hear.
type visitor[T kernel.Real] struct {
	*matcher[T]
	*evaluation[T]
	census census
	levels []*keys.Dictionary // Of the node's own categories.
	coders []coder            // Of the root's keys, to spell those that the job does not know.

	gram      *kernel.Gram[T]
	spread    *sums[T] // The covariances within folded rows.
	down      []*sums[T]
	byLevel   []*sums[T]
	sources   []source
	crossings []*crossing[T]
	byLevels  *tally[T]

	blocks            int
	ids               []int32
	profiles, buffers [][]int64
	products          kernel.Rows[T]
}

func (e *evaluation[T]) newVisitor(n *node[T], levels []*keys.Dictionary) *visitor[T] {
	own, width := len(n.Numbers), 1+len(n.layout)
	m := newMatcher(n, 1+own+n.heard.Stride, 1+own+n.above, n.gathered)
	v := &visitor[T]{matcher: m, evaluation: e, census: newCensus(), levels: levels, sources: n.sources(), byLevels: newTally[T]()}
	v.unmatched, v.gram = v.noteUnmatched, kernel.NewGram[T](1+own, 1+own+n.above)
	if n.parent != nil {
		v.links = append(v.links, link[T]{neighbour: n.parent.place, key: n.key, index: n.index, counts: n.outside, gaps: true})
	}
	for _, arm := range n.arms {
		v.down = append(v.down, newSums[T](arm.index.Len()+1, 1+arm.above))
	}
	for range n.Categories {
		v.byLevel = append(v.byLevel, newSums[T](0, width))
	}
	v.profiles, v.buffers = make([][]int64, len(v.sources)), make([][]int64, len(v.sources))
	for b, second := range v.sources {
		for a, first := range v.sources[:b] {
			v.crossings = append(v.crossings, &crossing[T]{a, b, e.profilesOf(n, first), e.profilesOf(n, second), newTally[T](), newTally[T]()})
		}
	}
	return v
}

func (v *visitor[T]) visit(b *block[T]) error {
	n := v.node
	if b = v.match(b); b.rows == 0 {
		return nil
	} else if b.faulty {
		return v.fault(b)
	}
	if !b.origin.Replicated {
		v.census.own.Used += int64(b.total())
	}
	at, w := v.pack(b, true), v.w(b)
	if n.above > 0 {
		kernel.Gather(v.z, at, n.heard, v.links[len(n.arms)].ids)
	}
	v.gather(at+n.above, n.gathered)
	if len(n.Numbers) > 0 || n.parent == nil {
		v.gram.Add(v.z, v.weights, b.rows)
	}
	for i, down := range v.down {
		down.add(v.links[i].ids, v.z, w)
	}
	v.ids = memory.Resize(v.ids, b.rows)
	if products := b.numbers[len(n.Numbers):]; len(products) > 0 {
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
		for i, code := range b.words[len(v.node.Variables)+c] {
			v.ids[i] = int32(code)
		}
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
		levels := 0
		for code := range sums.Len() {
			if sums.Row(code)[0] != zero {
				levels++
			}
		}
		if levels > int(v.plan.MaxLevels) {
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
	var name string
	if term < len(n.Categories) {
		name = v.plan.Categories[n.Categories[term]]
	} else {
		name = v.plan.Numbers[n.Numbers[term-len(n.Categories)]]
	}
	return fmt.Errorf("%s: %s is infinite or undefined; change the term, or leave such rows out with --where", b.origin.locate(row), name)
}

// noteUnmatched takes examples from the first few blocks that have any.
func (v *visitor[T]) noteUnmatched(l *link[T], b *block[T]) {
	if l.misses++; l.misses > examples {
		return
	}
	var seen [][]int64
	for row := 0; row < b.rows && len(seen) < examples; row++ {
		if l.ids[row] >= 0 {
			continue
		}
		var words []int64
		for _, k := range l.key {
			words = append(words, b.words[k][row])
		}
		if !slices.ContainsFunc(seen, func(old []int64) bool { return slices.Equal(old, words) }) {
			seen = append(seen, words)
			noteUnmatched(v.census.of(b.origin.Part), &proto.Unmatched{Neighbour: uint32(l.neighbour), Key: v.spell(l.key, words)})
		}
	}
}

func (v *visitor[T]) spell(key []int, words []int64) []string {
	spelt := make([]string, len(key))
	for i, k := range key {
		switch t, word := v.node.scan.Keys[k].Type, words[i]; {
		case !table.Coded(t):
			spelt[i] = table.Spell(t, word)
		case word < 0:
			spelt[i] = fmt.Sprintf("%.60q", v.coders[k].strings.At(int(-1-word)))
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
		eachProduct(own, func(i, j, place int) { c.AddMoment(1+n.layout[i], 1+n.layout[j], kernel.Wide(spread[place])) })
	}
	for k, sums := range v.byLevel {
		total := sums.total()
		for code := range total.Len() {
			row := total.Row(code)
			count := kernel.Wide(row[0])
			if count.Hi == 0 {
				continue
			}
			l := c.Level(int(n.Categories[k]), string(v.levels[k].At(code)))
			level := c.Levels[l].Sums
			c.AddPair(l, l, count)
			level[0] = level[0].Add(count)
			for j, number := range n.layout {
				if number >= 0 {
					level[1+number] = level[1+number].Add(kernel.Wide(row[1+j]))
				}
			}
		}
	}
	for _, crossing := range v.crossings {
		crossing.drain(v.byLevels)
	}
	places := map[int64]int{}
	for id, count := range v.byLevels.sums {
		pair := v.byLevels.pairs.Tuple(id)
		for _, level := range pair {
			if _, ok := places[level]; !ok {
				places[level] = c.Level(v.nameOf(level))
			}
		}
		c.AddPair(places[pair[0]], places[pair[1]], kernel.Wide(count))
	}
}

// nameOf returns the category and value of a level, as profiles number them.
func (v *visitor[T]) nameOf(level int64) (category int, value string) {
	code, category := int(level)/len(v.plan.Categories), int(level)%len(v.plan.Categories)
	for _, n := range v.nodes {
		if k := slices.Index(n.Categories, uint32(category)); k >= 0 && n == v.node {
			value = string(v.levels[k].At(code))
		} else if k >= 0 {
			value = string(n.scan.levels[k].At(code))
		}
	}
	return category, value
}
