package coordinator

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// The counts of pairs of levels, and the sums by level, do not depend on whether one category
// determines another throughout, only at first, or not at all, nor on how many pairs there are.
func TestDependentAndCrowdedCategories(t *testing.T) {
	const n = 170_000
	for name, draw := range map[string]func(i int, r *rand.Rand) (a, b int){
		"dependent":     func(_ int, r *rand.Rand) (int, int) { a := r.IntN(60); return a, a % 7 },
		"only at first": func(i int, r *rand.Rand) (int, int) { a := r.IntN(60); return a, a%7 + r.IntN(1+i/3000) },
		"crowded":       func(_ int, r *rand.Rand) (int, int) { return r.IntN(20_000), r.IntN(3000) },
	} {
		pairs, sums := map[[2]string]float64{}, map[string]float64{}
		text := generate("a,b,c,x", n, func(i int, r *rand.Rand) []any {
			a, b := draw(i, r)
			levels, x := []string{fmt.Sprint("a", a), fmt.Sprint("b", b), fmt.Sprint("c", r.IntN(3))}, r.IntN(9)
			for k, level := range levels {
				sums[level] += float64(x)
				for _, other := range levels[k:] {
					pairs[[2]string{level, other}]++
				}
			}
			return []any{levels[0], levels[1], levels[2], x}
		})
		c, err := Sum(t.Context(), Job{Formula: "x ~ a + b + c", Data: files(t, "t", text), Threads: 1})
		if err != nil {
			t.Fatal(err)
		}
		for p, count := range c.Pairs() {
			a, b := c.Levels[p[0]].Value, c.Levels[p[1]].Value
			pairs[[2]string{min(a, b), max(a, b)}] -= count.Hi
		}
		for _, level := range c.Levels {
			sums[level.Value] -= level.Sums[1].Hi + c.Pilots[0]*level.Sums[0].Hi
		}
		for pair, left := range pairs {
			if left != 0 || sums[pair[0]] != 0 {
				t.Fatalf("%s: the count of %v is off by %v, and the sum of its first by %v", name, pair, left, sums[pair[0]])
			}
		}
	}
}
