package ring

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
)

// Encode returns c as a message, which shares its memory.
func (c *Cofactor) Encode() *proto.Cofactor {
	m := &proto.Cofactor{Precise: c.Precise, Pilots: c.Pilots, Scales: c.Scales, Moments: memory.Cast[float64](c.moments)}
	for _, level := range c.Levels {
		m.Levels = append(m.Levels, &proto.Level{Category: uint32(level.Category), Value: []byte(level.Value), Sums: memory.Cast[float64](level.Sums)})
	}
	inOrder := func(a, b [2]int32) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }
	for _, p := range slices.SortedFunc(maps.Keys(c.pairs), inOrder) {
		x := c.pairs[p]
		m.Pairs, m.PairCounts = append(m.Pairs, uint32(p[0]), uint32(p[1])), append(m.PairCounts, x.Hi, x.Lo)
	}
	return m
}

var errShape = errors.New("the cofactor matrix is damaged: its sizes disagree")

// Decode returns the cofactor in a message, with which it shares memory. It
// must be over so many numbers and categories.
func Decode(m *proto.Cofactor, numbers, categories int) (*Cofactor, error) {
	if len(m.GetPilots()) != numbers || len(m.GetScales()) != numbers || len(m.GetMoments()) != (numbers+1)*(numbers+2) ||
		len(m.Pairs) != len(m.PairCounts) || len(m.Pairs)%2 != 0 {
		return nil, errShape
	}
	c := &Cofactor{
		Precise: m.Precise, Pilots: m.Pilots, Scales: m.Scales, moments: memory.Cast[dd.Float](m.Moments),
		pairs: make(map[[2]int32]dd.Float, len(m.Pairs)/2), places: map[name]int{},
	}
	for l, level := range m.Levels {
		if len(level.Sums) != 2*(numbers+1) || int(level.Category) >= categories || c.Level(int(level.Category), string(level.Value)) != l {
			return nil, errShape
		}
		c.Levels[l].Sums = memory.Cast[dd.Float](level.Sums)
	}
	for i, x := range memory.Cast[dd.Float](m.PairCounts) {
		a, b := int(m.Pairs[2*i]), int(m.Pairs[2*i+1])
		if max(a, b) >= len(c.Levels) {
			return nil, errShape
		}
		c.pairs[pair(a, b)] = x
	}
	return c, nil
}
