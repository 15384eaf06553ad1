package coordinator

import (
	"slices"
	"testing"

	"github.com/cofactor/cofactor/learn/linear"
)

// The answers are those of R 4.5.3 on the merged tables: lm, with vcovHC and vcovCL of
// sandwich 3.1.3 (type HC1), and for absorbed effects feols of fixest 0.14.2 (singletons kept).
func TestRicherAnswersAreThoseOfR(t *testing.T) {
	for _, c := range []struct {
		formula, join string
		Options
		term             string
		rows             int64
		estimate, stdErr float64
	}{
		{"units ~ price * region + rain", "", Options{Weights: "floor_area / price"}, "price:region[west]", 2938, 0.0502570071857, 0.0954595326786},
		{"units ~ price * rain + region * C(promo)", "", Options{Vcov: "hc1"}, "region[west]:promo[1]", 2938, -0.641295808911, 0.533425534545},
		{"units ~ log(price + rain) + promo", "", Options{Weights: "floor_area", Vcov: "cluster:item"}, "log(price + rain)", 2938, -5.57468735431, 0.281097612288},
		{"units ~ price + rain", "", Options{Vcov: "cluster:region^item"}, "rain", 2938, -0.355951653268, 0.0333337323865},
		{"units ~ price + coalesce(rain, 0)", "LEFT", Options{}, "coalesce(rain, 0)", 3000, -0.357435128987, 0.0342992306059},
		{"units ~ promo + rain | item + store", "", Options{}, "rain", 2938, -0.408121367216, 0.022705945247},
		{"units ~ promo + rain | item + day", "", Options{Vcov: "cluster:store"}, "rain", 2938, -0.356607432492, 0.0648731042877},
		{"units ~ promo + rain | store + item", "", Options{Vcov: "cluster:region"}, "rain", 2938, -0.408121367216, 0.0364284810622},
		{"units ~ promo + rain | item^region", "", Options{Weights: "price", Vcov: "hc1"}, "rain", 2938, -0.400011402215, 0.0271378585974},
	} {
		r := fit(t, Job{Formula: c.formula, From: shopJoin + " " + c.join + " JOIN weather USING (store, day)", Data: []string{"../examples/shop"}, Options: c.Options})
		at := slices.IndexFunc(r.Coefficients, func(found linear.Coefficient) bool { return found.Term == c.term })
		if at < 0 || r.Rows.Int64() != c.rows {
			t.Fatalf("%s: %v rows and %+v, want %d rows and %s", c.formula, r.Rows, r.Coefficients, c.rows, c.term)
		}
		near(t, c.formula+": the estimate", r.Coefficients[at].Estimate, c.estimate, 1e-8)
		near(t, c.formula+": the error", r.Coefficients[at].StdError, c.stdErr, 1e-8)
	}
}
