package query

import (
	"math"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/table"
)

// Absent is the word for a missing value. No text or float has it.
const Absent = math.MinInt64

// A Coder turns a key or a category into words that are equal where its values are.
type Coder struct {
	// Text is numbered by Dictionary, an entry at a time.
	Dictionary *keys.Dictionary
	// If the dictionary is Closed, entry e of strings, when unknown, is -1-e.
	Closed bool
	// Optional is set if values may be missing.
	Optional bool
	strings  *table.Strings
	entries  []int64

	// A category that is not text is numbered by its spelling, a distinct value at a time.
	levels *keys.Index
	ids    []int32

	words []int64
	codes []int32
}

// NewCategoryCoder returns a Coder whose dictionary spells every word.
func NewCategoryCoder() *Coder {
	return &Coder{Dictionary: keys.NewDictionary(), levels: keys.NewIndex(1, 1<<18)}
}

// Unknown returns the text, in the latest batch, that a closed dictionary gave this word.
func (c *Coder) Unknown(word int64) []byte { return c.strings.At(int(-1 - word)) }

// Code returns the words of rows from to to of v, or of the given rows if there are any.
func (c *Coder) Code(v *table.Vector, from, to int, rows []int32) []int64 {
	words := c.code(v, from, to, rows)
	if !c.Optional || v.Valid == nil {
		return words
	}
	c.words = append(c.words[:0], words...)
	for i := range c.words {
		row := from + i
		if rows != nil {
			row = int(rows[i])
		}
		if !v.Valid.Has(row) {
			c.words[i] = Absent
		}
	}
	return c.words
}

// Decode makes v hold the values, of type t, that words stand for. It may share their memory.
func Decode(v *table.Vector, t table.Type, words []int64, dictionary *keys.Dictionary) {
	switch v.Type, v.Len, v.Valid = t, len(words), nil; {
	case table.Coded(t):
		v.Codes, v.Strings = memory.Resize(v.Codes, len(words)), v.Strings.Reuse()
		for i, word := range words {
			if word == Absent {
				v.Codes[i] = v.Strings.Add(nil)
			} else {
				v.Codes[i] = v.Strings.Add(dictionary.At(int(word)))
			}
		}
	case t == table.Float:
		v.Floats = memory.Cast[float64](words)
	default:
		v.Ints = words
	}
	if least, _ := kernel.Range(words); least == Absent {
		for i, word := range words {
			if word == Absent {
				v.SetMissing(i)
			}
		}
	}
}

func (c *Coder) code(v *table.Vector, from, to int, rows []int32) []int64 {
	if table.Coded(v.Type) {
		c.enter(v.Strings)
		c.words = kernel.Pick(c.words, c.entries, kernel.Choose(&c.codes, v.Codes, from, to, rows))
		return c.words
	}
	var words []int64
	if v.Type == table.Float {
		floats := v.Floats[from:to]
		if rows != nil {
			floats = kernel.Pick(memory.Cast[float64](c.words[:cap(c.words)]), v.Floats, rows)
		}
		c.words = memory.Resize(c.words, len(floats))
		for i, x := range floats {
			c.words[i] = table.FloatWord(x)
		}
		words = c.words
	} else {
		words = kernel.Choose(&c.words, v.Ints, from, to, rows)
	}
	if c.levels == nil {
		return words
	}
	c.ids = memory.Resize(c.ids, len(words))
	c.levels.Insert(c.ids, [][]int64{words})
	for id := c.Dictionary.Len(); id < c.levels.Len(); id++ {
		c.Dictionary.Append([]byte(table.Spell(v.Type, c.levels.Tuple(id)[0])))
	}
	c.words = kernel.Words(c.words, c.ids)
	return c.words
}

func (c *Coder) enter(strings *table.Strings) {
	if strings == c.strings {
		return
	}
	c.strings, c.entries = strings, memory.Resize(c.entries, strings.Len())
	if !c.Closed {
		c.Dictionary.Insert(c.entries, strings.At)
		return
	}
	c.Dictionary.Lookup(c.entries, strings.At)
	for e, id := range c.entries {
		if id < 0 {
			c.entries[e] = int64(-1 - e)
		}
	}
}
