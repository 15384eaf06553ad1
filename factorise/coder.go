package factorise

import (
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/table"
)

// A coder turns a key or a category into words that are equal where its values are.
type coder struct {
	// Text is numbered by dictionary, an entry at a time.
	dictionary *keys.Dictionary
	// If the dictionary is closed, entry e of strings, when unknown, is -1-e.
	closed  bool
	strings *table.Strings
	entries []int64

	// A category that is not text is numbered by its spelling, a distinct value at a time.
	levels *keys.Index
	ids    []int32

	words []int64
	codes []int32
}

// code returns the words of rows from to to of v, or of the given rows if there are any.
func (c *coder) code(v *table.Vector, from, to int, rows []int32) []int64 {
	if table.Coded(v.Type) {
		c.enter(v.Strings)
		c.words = pick(c.words, c.entries, choose(&c.codes, v.Codes, from, to, rows))
		return c.words
	}
	var words []int64
	if v.Type == table.Float {
		floats := v.Floats[from:to]
		if rows != nil {
			floats = pick(memory.Cast[float64](c.words[:cap(c.words)]), v.Floats, rows)
		}
		c.words = memory.Resize(c.words, len(floats))
		for i, x := range floats {
			c.words[i] = table.FloatWord(x)
		}
		words = c.words
	} else {
		words = choose(&c.words, v.Ints, from, to, rows)
	}
	if c.levels == nil {
		return words
	}
	c.ids = memory.Resize(c.ids, len(words))
	c.levels.Insert(c.ids, [][]int64{words})
	if known := len(c.entries); known < c.levels.Len() {
		c.entries = memory.Extend(c.entries, c.levels.Len())
		c.dictionary.Insert(c.entries[known:], func(i int) []byte { return []byte(table.Spell(v.Type, c.levels.Tuple(known + i)[0])) })
	}
	c.words = pick(c.words, c.entries, c.ids)
	return c.words
}

func (c *coder) enter(strings *table.Strings) {
	if strings == c.strings {
		return
	}
	c.strings, c.entries = strings, memory.Resize(c.entries, strings.Len())
	if !c.closed {
		c.dictionary.Insert(c.entries, strings.At)
		return
	}
	c.dictionary.Lookup(c.entries, strings.At)
	for e, id := range c.entries {
		if id < 0 {
			c.entries[e] = int64(-1 - e)
		}
	}
}

// choose returns src[from:to], or the given rows of src, in buffer, if there are any.
func choose[E kernel.Element](buffer *[]E, src []E, from, to int, rows []int32) []E {
	if rows == nil {
		return src[from:to]
	}
	*buffer = pick(*buffer, src, rows)
	return *buffer
}
