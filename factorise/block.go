package factorise

import (
	"slices"
	"sort"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/table"
)

// blockRows is how many rows are worked on at once: few enough that they stay
// in cache between kernels.
const blockRows = 1024

// A block is some rows of a scan, by columns.
type block[T kernel.Real] struct {
	rows   int
	origin *origin
	// The variables, and then the codes of the categories.
	words [][]int64
	// The numbers less their pilots, and the factors, which are NaN where missing.
	numbers, factors [][]T

	// If counts is set, each row stands for that many with the same words. Then
	// numbers holds their means, and spread the upper triangle of the covariance
	// of those that the scan read.
	counts []T
	spread [][]T

	// If faulty is set, each row has a term that is not finite, and is an error to
	// fit. Its last two words are that term and the row's place in its origin.
	faulty bool
}

// An origin is the range of a part that one lane reads.
type origin struct {
	*Part
	split table.Split
}

func (o *origin) locate(row int64) string { return o.Source.Locate(o.split, row) }

// A picker copies chosen rows of blocks into memory that it reuses.
type picker[T kernel.Real] struct {
	// repeats is set if a row may be chosen more than once.
	repeats bool
	block   block[T]
	counts  [][]T
	runs    []int // Where in the chosen rows each run of consecutive ones starts, if they are few.
}

func (p *picker[T]) pick(b *block[T], rows []int32) *block[T] {
	p.runs = p.runs[:0]
	for at := 0; at < len(rows) && !p.repeats && b.rows-len(rows) <= b.rows/8; {
		p.runs = append(p.runs, at)
		first := at
		at += sort.Search(len(rows)-first, func(i int) bool { return int(rows[first+i]-rows[first]) > i })
		if len(p.runs) > b.rows/64 {
			p.runs, at = p.runs[:0], len(rows)
		}
	}
	p.block = block[T]{
		rows: len(rows), origin: b.origin, faulty: b.faulty,
		words: pickColumns(p.block.words, b.words, rows, p.runs), numbers: pickColumns(p.block.numbers, b.numbers, rows, p.runs),
		factors: pickColumns(p.block.factors, b.factors, rows, p.runs), spread: pickColumns(p.block.spread, b.spread, rows, p.runs),
	}
	if b.counts != nil {
		p.counts = pickColumns(p.counts, [][]T{b.counts}, rows, p.runs)
		p.block.counts = p.counts[0]
	}
	return &p.block
}

func pickColumns[E kernel.Element](dst, src [][]E, rows []int32, runs []int) [][]E {
	dst = memory.Extend(dst, len(src))[:len(src)]
	for c := range src {
		if dst[c] = memory.Resize(dst[c], len(rows)); len(runs) == 0 {
			kernel.Take(dst[c], src[c], rows)
		}
		end := len(rows)
		for _, start := range slices.Backward(runs) {
			copy(dst[c][start:end], src[c][rows[start]:])
			end = start
		}
	}
	return dst
}

// A store keeps copies of blocks.
type store[T kernel.Real] struct {
	blocks  []*block[T]
	words   memory.Arena[int64]
	numbers memory.Arena[T]
}

func (s *store[T]) keep(b *block[T]) {
	kept := &block[T]{rows: b.rows, counts: s.numbers.Clone(b.counts), origin: b.origin, faulty: b.faulty}
	kept.words, kept.numbers = cloneColumns(&s.words, b.words), cloneColumns(&s.numbers, b.numbers)
	kept.factors, kept.spread = cloneColumns(&s.numbers, b.factors), cloneColumns(&s.numbers, b.spread)
	s.blocks = append(s.blocks, kept)
}

func cloneColumns[E any](arena *memory.Arena[E], columns [][]E) (clones [][]E) {
	for _, column := range columns {
		clones = append(clones, arena.Clone(column))
	}
	return clones
}

// weight returns how many rows of the table a row stands for.
func (b *block[T]) weight(row int) int {
	if b.counts == nil {
		return 1
	}
	return int(kernel.Wide(b.counts[row]).Hi)
}

// total returns how many rows of the table b stands for.
func (b *block[T]) total() int {
	if b.counts == nil {
		return b.rows
	}
	total := 0
	for row := range b.rows {
		total += b.weight(row)
	}
	return total
}

// among returns how many rows of the table the given rows stand for; nil means all.
func (b *block[T]) among(rows []int32) (total int) {
	if rows == nil {
		return b.total()
	} else if b.counts == nil {
		return len(rows)
	}
	for _, row := range rows {
		total += b.weight(int(row))
	}
	return total
}
