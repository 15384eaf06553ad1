package factorise

import (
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
	// The keys, and then the codes of the categories.
	words [][]int64
	// The numbers less their pilots.
	numbers [][]T

	// If counts is set, each row stands for that many with the same words. Then
	// numbers holds their means, and after those the upper triangle of their covariance.
	counts []T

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
	block  block[T]
	counts []T
}

func (p *picker[T]) pick(b *block[T], rows []int32) *block[T] {
	p.block = block[T]{
		rows: len(rows), origin: b.origin, faulty: b.faulty,
		words: pickColumns(p.block.words, b.words, rows), numbers: pickColumns(p.block.numbers, b.numbers, rows),
	}
	if b.counts != nil {
		p.counts = pick(p.counts, b.counts, rows)
		p.block.counts = p.counts
	}
	return &p.block
}

func pickColumns[E kernel.Element](dst, src [][]E, rows []int32) [][]E {
	dst = memory.Extend(dst, len(src))[:len(src)]
	for c := range src {
		dst[c] = pick(dst[c], src[c], rows)
	}
	return dst
}

// pick returns the given rows of src, in the memory of dst, which may be that of src.
func pick[E kernel.Element](dst, src []E, rows []int32) []E {
	dst = memory.Resize(dst, len(rows))
	kernel.Take(dst, src, rows)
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
	for _, column := range b.words {
		kept.words = append(kept.words, s.words.Clone(column))
	}
	for _, column := range b.numbers {
		kept.numbers = append(kept.numbers, s.numbers.Clone(column))
	}
	s.blocks = append(s.blocks, kept)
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
