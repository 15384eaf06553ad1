package ring

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/cofactor/cofactor/internal/property"
)

func TestSemiringLaws(t *testing.T) {
	for name, s := range Semirings {
		plus, times, values := s.Plus, s.Times, rapid.SampledFrom([]float64{s.Zero, s.One})
		if s == SumProduct {
			plus, times = func(a, b float64) float64 { return a + b }, func(a, b float64) float64 { return a * b }
		}
		if s != Boolean {
			values = rapid.OneOf(values, small)
		}
		property.Check(t, func(t *rapid.T) {
			a, b, c := values.Draw(t, "a"), values.Draw(t, "b"), values.Draw(t, "c")
			for law, sides := range map[string][2]float64{
				"plus commutes":     {plus(a, b), plus(b, a)},
				"plus associates":   {plus(plus(a, b), c), plus(a, plus(b, c))},
				"times commutes":    {times(a, b), times(b, a)},
				"times associates":  {times(times(a, b), c), times(a, times(b, c))},
				"times distributes": {times(a, plus(b, c)), plus(times(a, b), times(a, c))},
				"zero adds nothing": {plus(a, s.Zero), a},
				"zero annihilates":  {times(a, s.Zero), s.Zero},
				"one is neutral":    {times(a, s.One), a},
			} {
				if sides[0] != sides[1] {
					t.Fatalf("in %s it is not so that %s: %v", name, law, sides)
				}
			}
		})
	}
}
