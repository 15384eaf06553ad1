package ring

import (
	"slices"
	"strings"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/query"
)

// A Level is the column for one value of a category, and its sums of products
// with 1 and with each number. The column is zero in rows that have another
// value. In the rest it is one, or, if the category stands for an interaction
// with numbers, their product.
type Level struct {
	Category int
	Value    string
	Sums     []dd.Float
}

// Tuple returns the value of a level of an interaction of categories.
func Tuple(values []string) string { return strings.Join(values, query.Separator) }

// Untuple undoes [Tuple].
func Untuple(value string) []string { return strings.Split(value, query.Separator) }

// names finds levels by value. It catches up with the levels only when asked.
type names struct {
	values []*keys.Dictionary // Of each category.
	places [][]int
	known  int
}

// Level returns the place of a level in Levels, which it adds if it is new.
func (c *Cofactor) Level(category int, value string) int {
	return c.Places(category, 1, func(int) []byte { return []byte(value) })[0]
}

// Places is [Cofactor.Level] for n values.
func (c *Cofactor) Places(category, n int, value func(i int) []byte) []int {
	x := &c.names
	for x.known < len(c.Levels) {
		run := c.run(x.known)
		for i := range x.enter(run[0].Category, len(run), func(i int) []byte { return []byte(run[i].Value) }) {
			x.places[run[0].Category] = append(x.places[run[0].Category], x.known+i)
		}
		x.known += len(run)
	}
	ids, places, width := x.enter(category, n, value), make([]int, n), 1+len(c.Pilots)
	added := x.values[category].Len() - len(x.places[category])
	sums := memory.Make[dd.Float](added * width)
	c.Levels = slices.Grow(c.Levels, added)
	for i, id := range ids {
		if int(id) == len(x.places[category]) {
			x.places[category] = append(x.places[category], len(c.Levels))
			c.Levels, sums = append(c.Levels, Level{category, string(value(i)), sums[:width:width]}), sums[width:]
		}
		places[i] = x.places[category][id]
	}
	x.known = len(c.Levels)
	return places
}

func (x *names) enter(category, n int, value func(i int) []byte) []int64 {
	for len(x.values) <= category {
		x.values, x.places = append(x.values, keys.NewDictionary()), append(x.places, nil)
	}
	ids := make([]int64, n)
	x.values[category].Insert(ids, value)
	return ids
}

// run returns the levels from this one on, while they are of one category.
func (c *Cofactor) run(first int) []Level {
	end := first + 1
	for end < len(c.Levels) && c.Levels[end].Category == c.Levels[first].Category {
		end++
	}
	return c.Levels[first:end]
}

// adopt gives c the levels of other, and returns their places.
func (c *Cofactor) adopt(other *Cofactor) (places []int) {
	for len(places) < len(other.Levels) {
		run := other.run(len(places))
		places = append(places, c.Places(run[0].Category, len(run), func(i int) []byte { return []byte(run[i].Value) })...)
	}
	return places
}
