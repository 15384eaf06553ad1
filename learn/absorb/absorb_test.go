package absorb

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/property"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/learn/linear"
	"github.com/cofactor/cofactor/learn/linear/lineartest"
	"github.com/cofactor/cofactor/ring"
)

// A fitted is a model of y, and the rows that a second pass would make from it.
type fitted struct {
	*Model
	reduced   *lineartest.Table // What the effects leave of each column, named by its place.
	residuals []float64
	cluster   int // The clusters' category in the first cofactor.
}

// fit works as the engine would: in doubles, and again in double-double if it must.
func fit(t lineartest.TB, table *lineartest.Table, c lineartest.Case, precise bool, threads int) *fitted {
	t.Helper()
	names := slices.Concat(c.Terms, c.Effects, []string{"y"})
	if c.Cluster != "" {
		names = append(names, c.Cluster)
	}
	sums, terms := table.Sum(names, lineartest.Pass{Weights: table.Numbers[c.Weights], Precise: precise})
	columns, err := design.Columns(sums, terms[:len(c.Terms)], true)
	lineartest.Must(t, err)
	var categories []int
	for _, term := range terms[len(c.Terms):][:len(c.Effects)] {
		categories = append(categories, term.Index)
	}
	m, err := Fit(context.Background(), sums, design.Column{Name: "y", Index: terms[len(c.Terms)+len(c.Effects)].Index}, columns, categories, threads)
	if errors.Is(err, linear.ErrImprecise) && !precise {
		return fit(t, table, c, true, threads)
	}
	lineartest.Must(t, err)

	f := &fitted{m, lineartest.NewTable(table.Rows), make([]float64, table.Rows), terms[len(terms)-1].Index}
	f.reduced.Words = table.Words
	for i, y := range table.Numbers["y"] {
		left := make([]float64, len(columns))
		f.residuals[i] = y - m.LabelCentre - m.Constant
		for j, b := range m.Coefficients {
			if left[j] = table.At(terms, columns[j], i) - b.Centre; !b.Aliased {
				f.residuals[i] -= b.Estimate * left[j]
			}
		}
		for e, effect := range m.Effects {
			k, _ := slices.BinarySearch(effect.Levels, sums.Level(effect.Category, table.Words[c.Effects[e]][i]))
			f.residuals[i] -= effect.Estimates[k]
			for j := range left {
				left[j] -= effect.Shares.Row(k)[j]
			}
		}
		for j, x := range left {
			f.reduced.Numbers[strconv.Itoa(j)] = append(f.reduced.Numbers[strconv.Itoa(j)], x)
		}
	}
	return f
}

func (f *fitted) secondPass(t *testing.T, weights []float64, c lineartest.Case) {
	var names []string
	var columns []design.Column
	for j := range f.Coefficients {
		names, columns = append(names, strconv.Itoa(j)), append(columns, design.Column{Index: j})
	}
	switch c.Covariance {
	case linear.HC1:
		second, _ := f.reduced.Sum(names, lineartest.Pass{Weights: lineartest.Scores(weights, f.residuals, 2)})
		lineartest.Must(t, f.UseHC1(t.Context(), second, columns))
	case linear.Clustered:
		second, _ := f.reduced.Sum(append(names, c.Cluster), lineartest.Pass{Weights: lineartest.Scores(weights, f.residuals, 1)})
		lineartest.Must(t, f.UseClusters(t.Context(), second, columns, linear.Clusters{Count: len(second.Levels), Nested: f.Nested(f.c, f.cluster)}))
	}
}

func TestFitsMatchFixest(t *testing.T) {
	// The answers are from ../linear/testdata/answers.R.
	table := lineartest.Read(t, "../linear/testdata/table.csv")
	for name, c := range lineartest.Cases(t, "../linear/testdata/fixest.json") {
		t.Run(name, func(t *testing.T) {
			for _, precise := range []bool{false, true} {
				f := fit(t, table, c, precise, 2)
				f.secondPass(t, table.Numbers[c.Weights], c)
				got := lineartest.Numbers(f.Model.Model)
				got["within"], got["residuals"] = []float64{f.WithinRSquared, f.AdjustedWithinRSquared}, f.residuals[:4]
				c.Check(t, got, 1e-8)
			}
		})
	}
}

// careers returns workers of four rows each. One in every few moves, to a firm at most so far away.
func careers(seed uint64, firms, staff, moving, far int) *lineartest.Table {
	r, t := rand.New(rand.NewPCG(seed, 0)), lineartest.NewTable(4*firms*staff)
	firm, names, drift := make([]int, t.Rows), r.Perm(firms), make([]float64, firms)
	for i := range firm {
		if firm[i] = i / 4 / staff; i%(4*moving) == 3 {
			firm[i] = min(firms-1, firm[i]+1+r.IntN(far))
		}
	}
	for k := 1; k < firms; k++ {
		drift[k] = drift[k-1] + r.NormFloat64()/4
	}
	t.AddLevels("worker", func(i int) int { return i / 4 })
	t.AddLevels("firm", func(i int) int { return names[firm[i]] })
	t.AddLevels("region", func(i int) int { return names[firm[i]] % 2 })
	t.AddLevels("owner", func(i int) int { return names[firm[i]] / 10 })
	t.AddLevels("task", func(int) int { return r.IntN(t.Rows * 3 / 11) })
	t.AddLevels("year", func(int) int { return r.IntN(3) })
	t.AddNumbers("w", func(int) float64 { return math.Exp(r.NormFloat64()) })
	t.AddNumbers("u", func(int) float64 { return r.NormFloat64() })
	t.AddNumbers("e", func(int) float64 { return r.NormFloat64() })
	t.AddNumbers("fixed", func(i int) float64 { return drift[firm[i]] })
	t.AddNumbers("x", func(i int) float64 { return 100 + drift[firm[i]] + t.Numbers["u"][i] })
	t.AddNumbers("y", func(i int) float64 { return 2*t.Numbers["x"][i] - 5*drift[firm[i]] + t.Numbers["e"][i] })
	return t
}

func TestAgreesWithIndicators(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		table := careers(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(2, 9).Draw(t, "firms"), 3, rapid.IntRange(1, 7).Draw(t, "moving"), 2)
		c := lineartest.Case{
			Terms:   rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"x", "fixed", "year", "x:region"}), 0, 3, rapid.ID).Draw(t, "terms"),
			Effects: rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"worker", "firm", "region", "year"}), 1, 4, rapid.ID).Draw(t, "effects"),
			Weights: rapid.SampledFrom([]string{"", "w"}).Draw(t, "weights"),
		}
		f := fit(t, table, c, rapid.Bool().Draw(t, "precise"), rapid.IntRange(1, 5).Draw(t, "threads"))

		sums, terms := table.Sum(slices.Concat([]string{"y"}, c.Effects, c.Terms), lineartest.Pass{Weights: table.Numbers[c.Weights], Precise: true})
		effects, err := design.AllColumns(sums, terms[1:1+len(c.Effects)])
		lineartest.Must(t, err)
		columns, err := design.Columns(sums, terms[1+len(c.Effects):], true)
		lineartest.Must(t, err)
		for j := range columns {
			columns[j].Term += len(c.Effects)
		}
		flat, err := linear.Fit(context.Background(), sums, design.Column{}, append(effects, columns...), true)
		lineartest.Must(t, err)
		flat.Coefficients = flat.Coefficients[1+len(effects):]
		// Sigma is left out, as fixest counts redundant levels among the parameters.
		numbers := func(m *linear.Model) map[string][]float64 {
			all := map[string][]float64{"fit": {m.RSS, m.RSquared}}
			for _, b := range m.Coefficients {
				all[b.Term] = []float64{b.Estimate, b.StdError / m.Sigma}
			}
			return all
		}
		lineartest.Compare(t, numbers(f.Model.Model), numbers(flat), 1e-9)
	})
}

func TestBadlyConnectedLevelsConverge(t *testing.T) {
	for _, c := range []struct {
		far     int
		effects []string
	}{
		{1, []string{"worker", "firm"}},
		{3, []string{"firm", "worker", "year"}},
		{40, []string{"worker", "region", "firm"}},
		{2, []string{"worker", "firm", "owner", "year"}}, // Many levels are redundant.
		{2, []string{"task", "worker", "firm"}},          // The largest effect is well connected.
	} {
		table, model := careers(1, 1500, 3, 2, c.far), lineartest.Case{Terms: []string{"x"}, Effects: c.effects, Weights: "w"}
		hard := fit(t, table, model, false, 2)
		if hard.c.Precise {
			t.Errorf("%v: rounded sums were not enough", c)
		}
		// The firms' drift lies in the effects, so the fit must be the same without it.
		table.Numbers["x"] = table.Numbers["u"]
		table.AddNumbers("y", func(i int) float64 { return 2*table.Numbers["u"][i] + table.Numbers["e"][i] })
		model.Terms = []string{"x", "fixed"}
		easy := fit(t, table, model, true, 1)
		if !easy.Coefficients[1].Aliased {
			t.Errorf("%v: a firm's constant was estimated", c)
		}
		numbers := func(f *fitted) map[string][]float64 {
			shifted := make([]float64, len(f.residuals))
			for i, e := range f.residuals {
				shifted[i] = 10 + e
			}
			return map[string][]float64{"x": {f.Coefficients[0].Estimate, f.Coefficients[0].StdError}, "residuals": shifted}
		}
		lineartest.Compare(t, numbers(hard), numbers(easy), 1e-8)
	}
}

func TestFailureToConvergeIsAnError(t *testing.T) {
	// The weights span more digits than a double holds.
	table := careers(1, 1500, 3, 2, 2)
	table.AddNumbers("w", func(i int) float64 { return math.Pow(table.Numbers["w"][i], 8) })
	c, _ := table.Sum([]string{"y", "x", "worker", "firm"}, lineartest.Pass{Weights: table.Numbers["w"], Precise: true})
	if _, err := Fit(t.Context(), c, design.Column{}, []design.Column{{Index: 1}}, []int{0, 1}, 1); !errors.Is(err, errUnsettled) {
		t.Errorf("got %v", err)
	}
}

func TestLabelThatTheEffectsDetermine(t *testing.T) {
	table := careers(1, 20, 3, 1, 3)
	table.Numbers["y"] = table.Numbers["fixed"]
	m := fit(t, table, lineartest.Case{Terms: []string{"x"}, Effects: []string{"worker", "firm"}}, false, 2)
	if !m.Perfect || m.RSquared != 1 || !math.IsNaN(m.WithinRSquared) || math.Abs(m.Coefficients[0].Estimate) > 1e-20 {
		t.Errorf("got %+v, and within R² %g", m.Model, m.WithinRSquared)
	}
}

func TestComponents(t *testing.T) {
	table := careers(1, 2, 1, 1, 1)
	table.AddLevels("f", func(i int) int { return []int{0, 1, 2, 3, 3, 4, 4, 0}[i] })
	table.AddLevels("g", func(i int) int { return []int{0, 1, 2, 2, 0, 1, 1, 0}[i] })
	got, count := fit(t, table, lineartest.Case{Effects: []string{"g", "f"}}, true, 1).Components()
	if want := [][]int32{{0, 1, 0}, {0, 1, 0, 0, 1}}; count != 2 || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %d components %v, want %v", count, got, want)
	}
}

// BenchmarkFit has ten million rows in random order, each a pair of its own.
func BenchmarkFit(b *testing.B) {
	for _, size := range []struct{ major, minor, numbers, reach int }{{1e6, 1e3, 3, 1e3}, {1e6, 1e3, 6, 1e3}, {1e5, 1e4, 3, 1e4}, {1e5, 1e4, 6, 1e4}, {1e6, 1e5, 3, 3}} {
		b.Run(fmt.Sprintf("%d×%d/numbers=%d/reach=%d", size.major, size.minor, size.numbers, size.reach), func(b *testing.B) {
			r, c, z := rand.New(rand.NewPCG(1, 2)), ring.Zero(make([]float64, size.numbers)), make([]float64, 1+size.numbers)
			name := func(i int) []byte { return []byte(strconv.Itoa(i)) }
			major, minor, moments := c.Places(0, size.major, name), c.Places(1, size.minor, name), make([]float64, len(z)*len(z))
			c.Precise, z[0] = false, 1
			for range 10_000_000 {
				k := r.IntN(size.major)
				pair := [2]int{major[k], minor[(k+r.IntN(size.reach))%size.minor]}
				for i := range z {
					if i > 0 {
						z[i] = r.Float64() + float64(pair[i%2]%7)
					}
					c.Levels[pair[0]].Sums[i].Hi += z[i]
					c.Levels[pair[1]].Sums[i].Hi += z[i]
					for j := range i + 1 {
						moments[i*len(z)+j] += z[i] * z[j]
					}
				}
				c.AddPair(pair[0], pair[1], dd.From(1))
			}
			for at, sum := range moments {
				c.AddMoment(at/len(z), at%len(z), dd.From(sum))
			}
			var columns []design.Column
			for j := 1; j < size.numbers; j++ {
				columns = append(columns, design.Column{Index: j})
			}
			for b.Loop() {
				_, err := Fit(b.Context(), c, design.Column{}, columns, []int{0, 1}, runtime.GOMAXPROCS(0))
				lineartest.Must(b, err)
			}
		})
	}
}
