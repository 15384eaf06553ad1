package ring

import (
	"fmt"
	"maps"
	"testing"

	protobuf "google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/property"
	"github.com/cofactor/cofactor/proto"
)

const numbers, categories = 3, 2

// Values are small integers, so every law holds exactly.
var small = rapid.Map(rapid.IntRange(-9, 9), func(i int) float64 { return float64(i) })

func drawPilots(t *rapid.T) []float64 {
	return rapid.SliceOfN(small, numbers, numbers).Draw(t, "pilots")
}

// element draws a sum of products of lifts.
func element(t *rapid.T, pilots []float64) *Cofactor {
	c := Zero(pilots)
	for range rapid.IntRange(0, 3).Draw(t, "rows") {
		row := One(pilots)
		for range rapid.IntRange(0, 4).Draw(t, "columns") {
			if j := rapid.IntRange(0, numbers+categories-1).Draw(t, "column"); j < numbers {
				row = Mul(row, LiftNumber(pilots, j, small.Draw(t, "x")))
			} else {
				row = Mul(row, LiftLevel(pilots, j-numbers, rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "level")))
			}
		}
		c.Add(row)
	}
	return c
}

func sum(parts ...*Cofactor) *Cofactor {
	c := Zero(parts[0].Pilots)
	for _, part := range parts {
		c.Add(part)
	}
	return c
}

// entries lists the non-zero entries by name, so that the order of levels does not count.
func entries(c *Cofactor) map[string]dd.Float {
	all := map[string]dd.Float{}
	for i := range 1 + numbers {
		for j := range 1 + numbers {
			all[fmt.Sprint(i, j)] = c.Moment(i, j)
		}
	}
	for a, level := range c.Levels {
		for j, x := range level.Sums {
			all[fmt.Sprint(level.Category, level.Value, j)] = x
		}
		for b, other := range c.Levels {
			all[fmt.Sprint(level.Category, level.Value, other.Category, other.Value)] = c.Pair(a, b)
		}
	}
	maps.DeleteFunc(all, func(_ string, x dd.Float) bool { return x.Hi == 0 })
	return all
}

func equal(t *rapid.T, law string, got, want *Cofactor) {
	if !maps.Equal(entries(got), entries(want)) {
		t.Fatalf("%s:\n got %v\nwant %v", law, entries(got), entries(want))
	}
}

func TestLaws(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		pilots := drawPilots(t)
		a, b, c := element(t, pilots), element(t, pilots), element(t, pilots)
		equal(t, "a+0 = a", sum(a, Zero(pilots)), a)
		equal(t, "a·1 = a", Mul(a, One(pilots)), a)
		equal(t, "a·0 = 0", Mul(a, Zero(pilots)), Zero(pilots))
		equal(t, "a+b = b+a", sum(a, b), sum(b, a))
		equal(t, "a·b = b·a", Mul(a, b), Mul(b, a))
		equal(t, "(a+b)+c = a+(b+c)", sum(sum(a, b), c), sum(a, sum(b, c)))
		equal(t, "(a·b)·c = a·(b·c)", Mul(Mul(a, b), c), Mul(a, Mul(b, c)))
		equal(t, "a·(b+c) = a·b+a·c", Mul(a, sum(b, c)), sum(Mul(a, b), Mul(a, c)))
	})
}

func TestAddShiftsPilots(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		first, second := drawPilots(t), drawPilots(t)
		got, want := Zero(first), Zero(first)
		for i := range rapid.IntRange(1, 6).Draw(t, "rows") {
			x, level := rapid.SliceOfN(small, numbers, numbers).Draw(t, "x"), fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "level"))
			row := func(pilots []float64) *Cofactor {
				c := LiftLevel(pilots, 1, level)
				for j := range x {
					c = Mul(c, LiftNumber(pilots, j, x[j]))
				}
				return c
			}
			got.Add(row([][]float64{first, second}[i%2]))
			want.Add(row(first))
		}
		equal(t, "sum over two sets of pilots", got, want)
	})
}

func TestEncodingRoundTrips(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		c, m := element(t, drawPilots(t)), &proto.Cofactor{}
		wire, err := protobuf.Marshal(c.Encode())
		if err == nil {
			err = protobuf.Unmarshal(wire, m)
		}
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := Decode(m, numbers, categories)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "decoded", decoded, c)
		m.Pairs, m.PairCounts = append(m.Pairs, 0, uint32(len(m.Levels))), append(m.PairCounts, 1, 0)
		if _, err := Decode(m, numbers, categories); err == nil {
			t.Fatal("a pair of unknown levels was accepted")
		}
	})
}
