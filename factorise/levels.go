package factorise

import (
	"math/bits"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
)

// Counting rows by the levels of two categories in different tables takes two
// steps. Where the tables' paths meet, rows are tallied by a pair of profiles,
// which costs a row one addition however many categories lie behind each. Each
// profile is later expanded into its levels.

// A tally sums weights by pairs of words, and by group if there are groups.
type tally[T kernel.Real] struct {
	pairs   *keys.Index
	sums    []T
	ids     []int32
	grouped bool
}

func newTally[T kernel.Real](grouped bool) *tally[T] {
	return &tally[T]{pairs: keys.NewIndex(2+bit(grouped), 1<<15), grouped: grouped}
}

func (t *tally[T]) add(a, b, groups []int64, w []T) {
	t.ids = memory.Resize(t.ids, len(w))
	t.pairs.Insert(t.ids, [][]int64{a, b, groups}[:2+bit(t.grouped)])
	t.sums = memory.Extend(t.sums, t.pairs.Len())
	kernel.AddAt(t.sums, t.ids, w)
}

// full reports whether t should be expanded now, to bound its memory.
func (t *tally[T]) full() bool { return len(t.sums) >= 1<<20 }

// expand turns each sum for (a, b) into one for (level, a) for each level of
// profile b. It hands those to emit in batches, and empties t.
func (t *tally[T]) expand(p *profiles[T], emit func(levels, a, groups []int64, w []T)) {
	var levels, firsts, groups []int64
	var sums, shares []T
	one := kernel.From[T](dd.From(1))
	for id, sum := range t.sums {
		pair := t.pairs.Tuple(id)
		if p.starts == nil {
			levels, shares = append(levels, p.level(pair[1])), append(shares, one)
		} else {
			from, to := p.starts[pair[1]], p.starts[pair[1]+1]
			levels, shares = append(levels, p.levels[from:to]...), append(shares, p.shares[from:to]...)
		}
		for len(sums) < len(levels) {
			firsts, groups, sums = append(firsts, pair[0]), append(groups, pair[len(pair)-1]), append(sums, sum)
		}
		if len(sums) >= blockRows || id == len(t.sums)-1 && len(sums) > 0 {
			kernel.Mul(sums, sums, shares)
			emit(levels, firsts, groups, sums)
			levels, firsts, groups, sums, shares = levels[:0], firsts[:0], groups[:0], sums[:0], shares[:0]
		}
	}
	*t = *newTally[T](t.grouped)
}

// profiles says how the joined rows under a key divide among levels. A level is
// its code, followed by enough bits for its category.
type profiles[T kernel.Real] struct {
	of []int64 // The profile of each key.
	// Profile p has levels[starts[p]:starts[p+1]], each with its share of the rows.
	starts []int
	levels []int64
	shares []T

	// Without starts, a profile is a code of this one category.
	category int64
	shift    int
}

func (p *profiles[T]) level(code int64) int64 { return code<<p.shift | p.category }

func (e *evaluation[T]) categoryBits() int { return bits.Len(uint(len(e.plan.Categories) - 1)) }

func (e *evaluation[T]) profilesOf(n *node[T], s source) *profiles[T] {
	if s.arm >= 0 {
		return n.arms[s.arm].profiles
	}
	return &profiles[T]{category: int64(n.Categories[s.own]), shift: e.categoryBits()}
}

// newProfiles makes n's profiles from tallies of its keys against each source.
func (e *evaluation[T]) newProfiles(n *node[T], tallies []*tally[T]) *profiles[T] {
	p := &profiles[T]{of: alike(tallies, n.index.Len())}
	var model []int64 // The first key that has each profile.
	for key, profile := range p.of {
		if int(profile) == len(model) {
			model = append(model, int64(key))
		}
	}
	byLevel := newTally[T](false)
	for i, s := range n.sources() {
		tallies[i].expand(e.profilesOf(n, s), func(levels, keys, _ []int64, w []T) {
			kept := 0
			for j, key := range keys {
				if model[p.of[key]] == key {
					levels[kept], keys[kept], w[kept] = levels[j], key, w[j]
					kept++
				}
			}
			byLevel.add(levels[:kept], keys[:kept], nil, w[:kept])
		})
	}
	// A counting sort by profile, with each start moving one place along as it fills.
	size := len(byLevel.sums)
	p.starts, p.levels, p.shares = make([]int, len(model)+2), make([]int64, size), make([]T, size)
	for id := range size {
		p.starts[p.of[byLevel.pairs.Tuple(id)[1]]+2]++
	}
	for i := 2; i < len(p.starts); i++ {
		p.starts[i] += p.starts[i-1]
	}
	counts := make([]T, size)
	for id, sum := range byLevel.sums {
		pair := byLevel.pairs.Tuple(id)
		at := &p.starts[p.of[pair[1]]+1]
		p.levels[*at], p.shares[*at], counts[*at] = pair[0], sum, n.counts[pair[1]]
		*at++
	}
	kernel.Div(p.shares, counts)
	return p
}

// alike numbers the profiles of n keys. Keys share one if each determines its
// levels, as in a dimension table, and they determine the same.
func alike[T kernel.Real](tallies []*tally[T], n int) []int64 {
	ids, columns := make([]int32, n), make([][]int64, len(tallies))
	for i, t := range tallies {
		if len(t.sums) > n {
			for key := range ids {
				ids[key] = int32(key)
			}
			return kernel.Words(nil, ids)
		}
		columns[i] = t.pairs.Column(nil, 1, 0, n) // Keys and pairs are numbered in the same order.
	}
	keys.NewIndex(len(columns), n).Insert(ids, columns)
	return kernel.Words(nil, ids)
}

// A crossing counts a node's joined rows by the levels from two of its sources.
type crossing[T kernel.Real] struct {
	a, b          int // Places among the sources.
	first, second *profiles[T]
	// If both sources are the node's own categories, profiles are levels, and the first of these is all.
	byProfiles, halfway, byLevels *tally[T]

	tallied int // How many rows byProfiles has had.

	// Pairs of own levels that are listed as they came.
	listed     []listing[T]
	rows, room int // How many those are, and may be.
	codes      memory.Arena[int32]
	weights    memory.Arena[T]
}

type listing[T kernel.Real] struct {
	a, b    []int32
	weights []T
}

// If a tally outgrows the cache while few rows repeat a pair, listing them costs much
// less than looking them up. That goes on while memory allows.
const cachedPairs = 1 << 17

func newCrossing[T kernel.Real](a, b int, first, second *profiles[T], grouped bool, room int) *crossing[T] {
	c := &crossing[T]{a: a, b: b, first: first, second: second, room: room, byProfiles: newTally[T](grouped), halfway: newTally[T](grouped), byLevels: newTally[T](grouped)}
	if c.own() {
		c.byProfiles.pairs = keys.NewIndex(2+bit(grouped), room/8)
	}
	return c
}

func (c *crossing[T]) own() bool { return c.first.starts == nil && c.second.starts == nil }

func (c *crossing[T]) add(a, b, groups []int64, w []T) {
	if distinct := len(c.byProfiles.sums); c.own() && groups == nil && distinct > cachedPairs && c.tallied < distinct+distinct/16 && c.rows < c.room {
		l := listing[T]{c.codes.Make(len(w)), c.codes.Make(len(w)), c.weights.Clone(w)}
		narrow(l.a, a)
		narrow(l.b, b)
		c.listed, c.rows = append(c.listed, l), c.rows+len(w)
		return
	}
	c.tallied += len(w)
	if c.byProfiles.add(a, b, groups, w); c.byProfiles.full() && !c.own() {
		c.drain()
	}
}

// drain moves the counts into byLevels.
func (c *crossing[T]) drain() {
	c.byProfiles.expand(c.second, func(levels, profiles, groups []int64, w []T) {
		if c.halfway.add(levels, profiles, groups, w); c.halfway.full() {
			c.halfway.expand(c.first, c.byLevels.add)
		}
	})
	c.halfway.expand(c.first, c.byLevels.add)
}

// each visits the counts by pairs of levels, a few at a time. Nothing may be added afterwards.
func (c *crossing[T]) each(visit func(a, b, groups []int64, counts []T)) {
	var a, b, groups []int64
	emit := func(counts []T) {
		for i := 0; i < len(counts) && c.own(); i++ {
			a[i], b[i] = c.first.level(a[i]), c.second.level(b[i])
		}
		visit(a, b, groups, counts)
	}
	for _, l := range c.listed {
		a, b = kernel.Words(a, l.a), kernel.Words(b, l.b)
		emit(l.weights)
	}
	t := c.final()
	for from := 0; from < len(t.sums); from += blockRows {
		to := min(from+blockRows, len(t.sums))
		if a, b = t.pairs.Column(a[:0], 0, from, to), t.pairs.Column(b[:0], 1, from, to); t.grouped {
			groups = t.pairs.Column(groups[:0], 2, from, to)
		}
		emit(t.sums[from:to])
	}
}

// final returns the tally that has, with those listed, all the pairs.
func (c *crossing[T]) final() *tally[T] {
	if c.own() {
		return c.byProfiles
	}
	c.drain()
	return c.byLevels
}
