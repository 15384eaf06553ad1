package coordinator

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSelectionsAreThoseOfR(t *testing.T) {
	const formula = "units ~ poly(price, 3) + promo + rain + floor_area + region + C(weekday(day)) + sin(floor_area) + sin(rain) + cos(price)"
	matrix, err := Scan(t.Context(), shopJob(formula, Options{}))
	if err != nil {
		t.Fatal(err)
	}
	// In R 4, step in either direction and a search of every subset agree on these.
	for criterion, want := range map[string]string{
		"bic": "units ~ price + promo + rain + floor_area + region",
		"aic": "units ~ price + promo + rain + floor_area + region + sin(floor_area)",
	} {
		alone := fit(t, shopJob(want, Options{}))
		for _, method := range []string{"best", "forward", "backward"} {
			options := Options{Method: method, Criterion: criterion}
			got, err := Select(t.Context(), shopJob(formula, options))
			saved, failed := matrix.Select(t.Context(), Job{Options: options})
			if err != nil || failed != nil {
				t.Fatal(err, failed)
			} else if got.Formula != want || saved.Formula != want {
				t.Fatalf("%+v chose %s, and from a matrix %s", options, got.Formula, saved.Formula)
			}
			for j, c := range alone.Coefficients {
				near(t, c.Term, got.Coefficients[j].Estimate, c.Estimate, 1e-10)
				near(t, c.Term, got.Coefficients[j].StdError, c.StdError, 1e-10)
			}
		}
	}
}

func TestTheWinnersFormulaCanBeFitted(t *testing.T) {
	data := files(t, "t", generate("y,a b,g,h,k,noise", 300, func(i int, r *rand.Rand) []any {
		x, noise := r.NormFloat64(), []any{"", r.NormFloat64()}[min(i, 1)]
		return []any{x + float64(i%2+i%3+i%5) + r.NormFloat64()/10, x, i % 2, []string{"a", "o'b", "c"}[i%3], i % 5, noise}
	}))
	for formula, want := range map[string]string{
		`y ~ 0 + "a b" + noise + C(g) + C(h, ref="o'b") + factor(k, ref=2)`: `y ~ 0 + "a b" + C(g) + C(h, ref='o''b') + C(k, ref=2)`,
		"y ~ .":     `y ~ "a b" + g + h + k`,
		"y ~ noise": "y ~ 1",
	} {
		got, err := Select(t.Context(), Job{Formula: formula, Data: data})
		if err != nil || got.Formula != want {
			t.Fatalf("%s: got %+v, %v", formula, got, err)
		}
		near(t, "sigma", got.Sigma, fit(t, Job{Formula: got.Formula, Data: data, Where: "noise IS NOT NULL"}).Sigma, 1e-10)
		for _, want := range []string{"ignore that selection", "kept or not"} {
			if !slices.ContainsFunc(got.Warnings, func(w string) bool { return strings.Contains(w, want) }) {
				t.Errorf("%s: no warning says %q: %q", formula, want, got.Warnings)
			}
		}
	}
}
