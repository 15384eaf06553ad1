package absorb

import (
	"slices"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
)

// A numbering gives the absorbed levels consecutive ids. Those of the effect with
// the most levels come first, and are called major; all the others are minor.
type numbering struct {
	ids          []int32 // Of each level of the cofactor, or -1.
	spans        []span  // Of each effect.
	major, total int
}

type span struct{ from, to int }

func (s span) holds(id int32) bool { return s.from <= int(id) && int(id) < s.to }

func (m *Model) number() *numbering {
	n := &numbering{ids: memory.Make[int32](len(m.c.Levels)), spans: make([]span, len(m.Effects))}
	kernel.Fill(n.ids, -1)
	order := make([]int, len(m.Effects))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(m.Effects[b].Levels) - len(m.Effects[a].Levels) })
	for _, i := range order {
		levels := m.Effects[i].Levels
		for k, place := range levels {
			n.ids[place] = int32(n.total + k)
		}
		n.spans[i] = span{n.total, n.total + len(levels)}
		n.total += len(levels)
	}
	n.major = n.spans[order[0]].to
	return n
}

func rows[T kernel.Real](m kernel.Rows[T], s span) kernel.Rows[T] {
	return kernel.Rows[T]{Data: m.Data[s.from*m.Stride : s.to*m.Stride], Stride: m.Stride}
}
