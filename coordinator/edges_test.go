package coordinator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func warned(r *Result, part string) bool {
	return slices.ContainsFunc(r.Warnings, func(warning string) bool { return strings.Contains(warning, part) })
}

func TestADoubtfulCategoryIsFoundHoweverItIsSpelt(t *testing.T) {
	data := files(t, "t", generate("y,x,few,many", 400, func(i int, r *rand.Rand) []any {
		return []any{r.NormFloat64(), r.NormFloat64(), []string{"1", "2", "3+"}[i%3], fmt.Sprint("level ", i%50)}
	}))
	for _, formula := range []string{"y ~ t.few + x:few", "y ~ x:t.few + I(x^2):few", "y ~ many:few"} {
		if r := fit(t, Job{Formula: formula, Data: data}); !warned(r, "few looks like numbers") {
			t.Errorf("%s warns %q", formula, r.Warnings)
		}
	}
	m, err := Scan(t.Context(), Job{Formula: "y ~ few", Data: data})
	if err != nil {
		t.Fatal(err)
	}
	if r, err := m.Fit(t.Context(), Job{Formula: "y ~ t.few"}); err != nil || !warned(r, "few looks like numbers") {
		t.Errorf("a summary gives %+v, %v", r, err)
	}
}
