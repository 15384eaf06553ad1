package kernel

import (
	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/memory"
)

// A tile adds Σ w[r]·a[r]ᵀb[r], over n rows r of the given stride, to a small
// block of dst.
type tile func(dst *float64, dstStride int, a, b *float64, stride int, w *float64, n int)

// A tiling is a family of tiles, rows high and 1, 2, … vectors of lanes wide.
type tiling struct {
	rows, lanes     int
	plain, weighted []tile
}

// A Gram accumulates the upper triangle of the leading rows of ZᵀWZ. Short
// stretches are summed in T, and those sums in double-double.
type Gram[T Real] struct {
	rows, columns int
	recent        Rows[T]
	pending       int
	total         []dd.Float
	weights       []T
}

// GramStride is the least stride of the rows given to a Gram of this width.
func GramStride(columns int) int {
	if columns <= 4 {
		return 4
	}
	return (columns + 7) &^ 7
}

// NewGram returns a zero Gram of the entries (i, j) with i < rows and i ≤ j < columns.
func NewGram[T Real](rows, columns int) *Gram[T] {
	recent := NewRows[T](GramStride(rows), GramStride(columns))
	return &Gram[T]{rows: rows, columns: columns, recent: recent, total: make([]dd.Float, rows*recent.Stride)}
}

// Add adds the first n rows of z, with weights w, or weight one if w is nil.
func (g *Gram[T]) Add(z Rows[T], w []T, n int) {
	if z.Stride < g.recent.Stride || z.Len() < n || w != nil && len(w) < n {
		panic("kernel: Gram of too small a matrix")
	}
	if cpu.tiles != nil && !Precise[T]() {
		g.addTiles(singles(z.Data), z.Stride, singles(w), n)
	} else {
		g.addRows(z, w, n)
	}
	if g.pending += n; g.pending >= 1<<14 || Precise[T]() {
		g.drain()
	}
}

func (g *Gram[T]) addRows(z Rows[T], w []T, n int) {
	const stretch = 256 // Rows that stay in cache while each row of the result is summed.
	for from := 0; from < n; from += stretch {
		g.weights = memory.Resize(g.weights, min(stretch, n-from))
		for i := range g.rows {
			z.Column(g.weights, from, i)
			if w != nil {
				Mul(g.weights, g.weights, w[from:])
			}
			first := i &^ 3
			Combine(g.recent.Row(i)[first:Pad(g.columns)], Rows[T]{z.Data[from*z.Stride+first:], z.Stride}, g.weights)
		}
		if !Precise[T]() {
			g.drain()
		}
	}
}

func (g *Gram[T]) addTiles(z []float64, stride int, w []float64, n int) {
	t := cpu.tiles[0]
	for _, smaller := range cpu.tiles {
		if g.rows <= smaller.rows {
			t = smaller
		}
	}
	tiles, out := t.weighted, singles(g.recent.Data)
	if w == nil {
		tiles, w = t.plain, z
	}
	stretch := n
	if g.columns > t.lanes*len(tiles) {
		stretch = 128 // A panel of this many rows stays in the first-level cache.
	}
	for from := 0; from < n; from += stretch {
		rows, count := z[from*stride:], min(stretch, n-from)
		// The narrow panel, whose tiles are slower, is the first, which has the fewest.
		for end := (g.columns + t.lanes - 1) / t.lanes * t.lanes; end > 0; end -= t.lanes * len(tiles) {
			j := max(0, end-t.lanes*len(tiles))
			for i := 0; i < min(g.rows, end); i += t.rows {
				first := max(j, i/t.lanes*t.lanes)
				tiles[(end-first-1)/t.lanes](&out[i*g.recent.Stride+first], g.recent.Stride, &rows[i], &rows[first], stride, &w[from], count)
			}
		}
	}
}

func (g *Gram[T]) drain() {
	for i := range g.rows {
		Drain(g.total[i*g.recent.Stride+i:], g.recent.Row(i)[i:g.columns])
	}
	g.pending = 0
}

// At returns entry (i, j).
func (g *Gram[T]) At(i, j int) dd.Float {
	return g.total[i*g.recent.Stride+j].Add(Wide(g.recent.Row(i)[j]))
}
