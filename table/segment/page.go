package segment

import (
	"math"
	"slices"
	"strconv"

	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/table"
)

// A page is a block that holds up to pageRows rows: their number, less one, and
// then each column's type, decimals, marks if any value is missing, and packed
// words. Those of text are codes, and are followed by the dictionary.
const (
	pageBits = 8
	pageRows = 1 << pageBits
)

// Floats that have few decimals are stored as whole numbers; the rest, as their bits.
var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6}

const rawFloats = len(powersOfTen)

// An encoder makes pages.
type encoder struct {
	words, offsets []int64
	codes          map[string]int64
	text           []byte
}

// appendPage encodes rows from, a multiple of eight, up to to.
func (e *encoder) appendPage(dst []byte, vectors []table.Vector, from, to int) []byte {
	dst = append(dst, byte(to-from-1))
	for c := range vectors {
		v, decimals := &vectors[c], 0
		switch e.words = memory.Resize(e.words, to-from); {
		case table.Coded(v.Type):
			e.code(v, from)
		case v.Type == table.Float:
			decimals = e.scale(v, from)
		default:
			copy(e.words, v.Ints[from:])
		}
		var marks table.Bitmap
		if v.Valid != nil && v.Valid[from/8:].Count(to-from) < to-from {
			marks = v.Valid[from/8 : (to+7)/8]
			e.fillGaps(marks)
		}
		dst = appendPacked(append(append(dst, byte(v.Type), byte(decimals), byte(len(marks))), marks...), e.words)
		if table.Coded(v.Type) {
			dst = append(appendPacked(dst, e.offsets), e.text...)
		}
	}
	return dst
}

// fillGaps gives missing values a word that widens nothing.
func (e *encoder) fillGaps(marks table.Bitmap) {
	var filler int64
	for i, word := range e.words {
		if marks.Has(i) {
			filler = word
		}
	}
	for i := range e.words {
		if !marks.Has(i) {
			e.words[i] = filler
		}
	}
}

func (e *encoder) code(v *table.Vector, from int) {
	e.offsets, e.text = append(e.offsets[:0], 0), e.text[:0]
	clear(e.codes)
	for i := range e.words {
		text := v.Text(from + i)
		code, seen := e.codes[string(text)]
		if !seen {
			code, e.text = int64(len(e.codes)), append(e.text, text...)
			e.codes[string(text)], e.offsets = code, append(e.offsets, int64(len(e.text)))
		}
		e.words[i] = code
	}
}

// scale turns floats into words, and returns how many decimals those have.
func (e *encoder) scale(v *table.Vector, from int) int {
	floats := v.Floats[from:][:len(e.words)]
	decimals := slices.IndexFunc(powersOfTen[:], func(power float64) bool {
		for i, x := range floats {
			e.words[i] = int64(math.RoundToEven(x * power))
			if math.Float64bits(float64(e.words[i])/power) != math.Float64bits(x) && v.Valid.Has(from+i) {
				return false
			}
		}
		return true
	})
	if decimals < 0 {
		copy(e.words, memory.Cast[int64](floats))
		return rawFloats
	}
	return decimals
}

type page struct {
	rows    int
	columns []column
}

// A column of a page has the type that the table's had then, which may since have been widened.
type column struct {
	kind           table.Type
	decimals       int
	valid          table.Bitmap
	words, offsets packed
	text           []byte
}

func (p *page) read(block []byte) {
	p.rows, block = 1+int(block[0]), block[1:]
	for i := range p.columns {
		c, marks := &p.columns[i], int(block[2])
		if c.kind, c.decimals, c.valid = table.Type(block[0]), int(block[1]), nil; marks > 0 {
			c.valid = block[3:][:marks]
		}
		if block = c.words.read(block[3+marks:]); table.Coded(c.kind) {
			c.text = c.offsets.read(block)
			block = c.text[c.offsets.at(c.offsets.n-1):]
		}
	}
}

func (c *column) float(i int) float64 {
	if c.decimals == rawFloats {
		return math.Float64frombits(uint64(c.words.at(i)))
	}
	return float64(c.words.at(i)) / powersOfTen[c.decimals]
}

func (c *column) chars(i int) []byte {
	word := c.words.at(i)
	if !table.Coded(c.kind) {
		return strconv.AppendInt(nil, word, 10)
	}
	return c.text[c.offsets.at(int(word)):c.offsets.at(int(word)+1)]
}

// load copies the values of some of the page's rows into v, from place at on.
func (c *column) load(v *table.Vector, at int, rows []Row) {
	switch {
	case table.Coded(v.Type):
		for i, row := range rows {
			v.Codes[at+i] = v.Strings.Add(c.chars(row.slot()))
		}
	case v.Type == table.Float:
		for i, row := range rows {
			v.Floats[at+i] = c.float(row.slot())
		}
	default:
		for i, row := range rows {
			v.Ints[at+i] = c.words.at(row.slot())
		}
	}
	for i := 0; i < len(rows) && c.valid != nil; i++ {
		if !c.valid.Has(rows[i].slot()) {
			v.SetMissing(at + i)
		}
	}
}

// keepEqual keeps those of the page's rows whose value is value i of v, or is missing as that is.
func (c *column) keepEqual(rows []Row, v *table.Vector, i int) []Row {
	kept, present := rows[:0], v.Valid.Has(i)
	for _, row := range rows {
		slot := row.slot()
		equal := c.valid.Has(slot) == present
		switch {
		case !equal || !present:
		case v.Type == table.Float:
			equal = c.float(slot) == v.Floats[i]
		case table.Coded(v.Type):
			equal = string(c.chars(slot)) == string(v.Text(i))
		default:
			equal = c.words.at(slot) == v.Ints[i]
		}
		if equal {
			kept = append(kept, row)
		}
	}
	return kept
}
