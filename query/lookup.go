package query

import (
	"fmt"
	"sync"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// internal gives the types of the functions that only plans use:
//
//	lookup(l, c, a, …)  column c of the plan's lookup l, at the level that a, … have
//	ticks(a)            a date or a timestamp as it is stored
//	draw(i, seed, n)    the i-th of a random series of whole numbers below n
var internal = map[string]table.Type{"lookup": table.Float, "ticks": table.Int, "draw": table.Int}

// Separator parts the values in the level of an interaction. It is in no UTF-8 text.
const Separator = "\xff"

// LookUp returns a column of one of a plan's lookups, at the level that some categories have.
func LookUp(lookup, column int, categories []*Factor) *Expr {
	args := []*Expr{integer(int64(lookup)), integer(int64(column))}
	for _, f := range categories {
		args = append(args, f.Expr)
	}
	return Apply("lookup", args...)
}

// NewLookup returns the message for some levels, with no columns yet.
func NewLookup(levels []string) *proto.Lookup {
	l := &proto.Lookup{Ends: make([]uint32, len(levels))}
	for i, level := range levels {
		l.Text = append(l.Text, level...)
		l.Ends[i] = uint32(len(l.Text))
	}
	return l
}

// A Lookup is one of a plan's lookups, ready for any number of programs.
type Lookup struct {
	*proto.Lookup
	once   sync.Once
	levels *keys.Dictionary
}

func (l *Lookup) find(ids []int64, at func(i int) []byte) {
	l.once.Do(func() {
		l.levels = keys.NewDictionary()
		l.levels.Insert(make([]int64, len(l.Ends)), func(i int) []byte {
			if i == 0 {
				return l.Text[:l.Ends[0]]
			}
			return l.Text[l.Ends[i-1]:l.Ends[i]]
		})
	})
	l.levels.Lookup(ids, at)
}

// A finder finds the place of each row's level in a lookup, a distinct level at a time.
type finder struct {
	coders []Coder
	tuples *keys.Index
	places []int32 // Of each tuple.

	batch int
	words [][]int64
	ids   []int32
}

func (f *finder) find(l *Lookup, in []*table.Vector, rows int) {
	for k, v := range in {
		f.words[k] = f.coders[k].Code(v, 0, rows, nil)
	}
	f.ids = memory.Resize(f.ids, rows)
	f.tuples.Insert(f.ids, f.words)
	known := len(f.places)
	found := make([]int64, f.tuples.Len()-known)
	l.find(found, func(i int) (level []byte) {
		for k, word := range f.tuples.Tuple(known + i) {
			if k > 0 {
				level = append(level, Separator...)
			}
			if table.Coded(in[k].Type) {
				level = append(level, f.coders[k].Dictionary.At(int(word))...)
			} else {
				level = append(level, table.Spell(in[k].Type, word)...)
			}
		}
		return level
	})
	for _, place := range found {
		if place < 0 {
			place = int64(len(l.Ends))
		}
		f.places = append(f.places, int32(place))
	}
	kernel.Take(f.ids, f.places, f.ids)
}

func (p *Program) internal(e *Expr) Evaluator {
	switch e.op {
	case "ticks":
		return p.strict(e, e.args, func(out *table.Vector, in []*table.Vector) { copy(out.Ints, in[0].Ints) })
	case "draw":
		return p.strict(e, e.args[:1], func(out *table.Vector, in []*table.Vector) {
			seed, n := keys.Mix(0, e.args[1].whole), uint64(e.args[2].whole)
			for row, i := range in[0].Ints {
				out.Ints[row] = int64(keys.Mix(keys.Mix(seed, i), 0) >> 32 * n >> 32)
			}
		})
	}
	which, column, categories := e.args[0].whole, int(e.args[1].whole), e.args[2:]
	key := fmt.Sprint(which, categories)
	if p.finders[key] == nil {
		p.finders[key] = &finder{tuples: keys.NewIndex(len(categories), 1<<18), words: make([][]int64, len(categories))}
		for range categories {
			p.finders[key].coders = append(p.finders[key].coders, Coder{Dictionary: keys.NewDictionary()})
		}
	}
	f := p.finders[key]
	return p.strict(e, categories, func(out *table.Vector, in []*table.Vector) {
		l := p.lookups[which]
		if f.batch != p.batch {
			f.find(l, in, out.Len)
			f.batch = p.batch
		}
		kernel.Take(out.Floats, l.Values[column*(len(l.Ends)+1):], f.ids)
		out.DropNaN()
	})
}
