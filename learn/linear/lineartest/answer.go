package lineartest

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/cofactor/cofactor/learn/linear"
)

// A Case is a model, and R's answer for it.
type Case struct {
	Terms, Effects   []string
	Intercept        bool
	Weights, Cluster string
	Covariance       linear.Covariance
	// Want holds lists of numbers by name, in which null is NaN.
	Want map[string][]*float64
}

// Cases reads a JSON file of them, by name.
func Cases(tb testing.TB, path string) (cases map[string]Case) {
	text, err := os.ReadFile(path)
	Must(tb, err)
	Must(tb, json.Unmarshal(text, &cases))
	return cases
}

// Check compares each wanted list with that of the same name.
func (c Case) Check(tb TB, got map[string][]float64, tolerance float64) {
	tb.Helper()
	want := map[string][]float64{}
	for name, list := range c.Want {
		for _, x := range list {
			if x == nil {
				x = new(math.NaN())
			}
			want[name] = append(want[name], *x)
		}
	}
	Compare(tb, got, want, tolerance)
}

// Numbers returns what a model reports.
func Numbers(m *linear.Model) map[string][]float64 {
	df, _ := m.DFResidual.Float64()
	all := map[string][]float64{"df": {df}, "sigma": {m.Sigma}, "r2": {m.RSquared, m.AdjustedRSquared}, "f": {m.F, m.FPValue}}
	for _, c := range m.Coefficients {
		for name, x := range map[string]float64{"estimate": c.Estimate, "error": c.StdError, "p": c.PValue, "lower": c.Lower, "upper": c.Upper} {
			all[name] = append(all[name], x)
		}
	}
	return all
}

// TB is what [testing.TB] and a property test have in common.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Compare requires each wanted number within a relative tolerance, or a hundredth of it near zero.
func Compare(tb TB, got, want map[string][]float64, tolerance float64) {
	tb.Helper()
	for name, list := range want {
		if len(got[name]) != len(list) {
			tb.Fatalf("%s: got %d numbers, want %d", name, len(got[name]), len(list))
		}
		for i, x := range list {
			if y := got[name][i]; math.IsNaN(x) != math.IsNaN(y) || math.Abs(x-y) > tolerance*max(math.Abs(x), 0.01) {
				tb.Fatalf("%s %d: got %.15g, want %.15g", name, i, y, x)
			}
		}
	}
}

// Must ends the test if there is an error.
func Must(tb TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatalf("%v", err)
	}
}
