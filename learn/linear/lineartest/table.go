// Package lineartest sums cofactors from flat tables, a row at a time, and compares
// fits with known answers, for the tests of least squares.
package lineartest

import (
	"encoding/csv"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// A Table holds columns of numbers and of words, by name.
type Table struct {
	Rows    int
	Numbers map[string][]float64
	Words   map[string][]string
}

// NewTable returns a table with no columns.
func NewTable(rows int) *Table { return &Table{rows, map[string][]float64{}, map[string][]string{}} }

// AddNumbers adds a column.
func (t *Table) AddNumbers(name string, value func(row int) float64) {
	column := make([]float64, t.Rows)
	for i := range column {
		column[i] = value(i)
	}
	t.Numbers[name] = column
}

// AddLevels adds a column of words, in the order of the given numbers.
func (t *Table) AddLevels(name string, level func(row int) int) {
	for i := range t.Rows {
		t.Words[name] = append(t.Words[name], strconv.Itoa(1e8+level(i)))
	}
}

// Read reads a CSV file.
func Read(tb testing.TB, path string) *Table {
	text, err := os.ReadFile(path)
	Must(tb, err)
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	Must(tb, err)
	t := NewTable(len(records) - 1)
	for _, record := range records[1:] {
		for j, name := range records[0] {
			if x, err := strconv.ParseFloat(record[j], 64); err == nil {
				t.Numbers[name] = append(t.Numbers[name], x)
			} else {
				t.Words[name] = append(t.Words[name], record[j])
			}
		}
	}
	return t
}

// A Pass says how a table is summed.
type Pass struct {
	// Weights may be nil.
	Weights []float64
	// Precise keeps the sums in double-double.
	Precise bool
	// Backward starts from the last row, which gives other pilots and other places to the levels.
	Backward bool
}

// Sum returns the cofactor of some terms, such as x, g and x:g.
func (t *Table) Sum(names []string, pass Pass) (*ring.Cofactor, []design.Term) {
	order := make([]int, t.Rows)
	for i := range order {
		order[i] = i
	}
	if pass.Backward {
		slices.Reverse(order)
	}
	var terms, numbers, categories []design.Term
	var pilots []float64
	for _, name := range names {
		term := design.Term{Name: name}
		for factor := range strings.SplitSeq(name, ":") {
			term.Factors = append(term.Factors, design.Factor{Name: factor, Identity: factor, Categorical: t.Words[factor] != nil})
		}
		if known := slices.IndexFunc(terms, func(other design.Term) bool { return other.Name == name }); known >= 0 {
			term = terms[known]
		} else if term.Categorical() {
			term.Index, categories = len(categories), append(categories, term)
		} else {
			x, _ := t.value(term, order[0])
			term.Index, numbers, pilots = len(numbers), append(numbers, term), append(pilots, x)
		}
		terms = append(terms, term)
	}
	c, round := ring.Zero(pilots), func(x dd.Float) dd.Float { return dd.From(x.Hi) }
	if c.Precise = pass.Precise; pass.Precise {
		round = func(x dd.Float) dd.Float { return x }
	}
	if pass.Weights != nil {
		c.SetRows(dd.From(float64(t.Rows)))
	}
	for _, row := range order {
		w, z := dd.From(1), []dd.Float{dd.From(1)}
		if pass.Weights != nil {
			w = dd.From(pass.Weights[row])
		}
		for j, term := range numbers {
			x, _ := t.value(term, row)
			z = append(z, dd.Sum(x, -pilots[j]))
		}
		for i := range z {
			for j := i; j < len(z); j++ {
				c.AddMoment(i, j, round(w.Mul(z[i]).Mul(z[j])))
			}
		}
		places, values := make([]int, len(categories)), make([]dd.Float, len(categories))
		for k, term := range categories {
			x, level := t.value(term, row)
			places[k], values[k] = c.Level(k, level), dd.From(x)
			for j, sum := range c.Levels[places[k]].Sums {
				c.Levels[places[k]].Sums[j] = round(sum.Add(w.Mul(values[k]).Mul(z[j])))
			}
			for l := range k + 1 {
				c.AddPair(places[k], places[l], round(w.Mul(values[k]).Mul(values[l])))
			}
		}
	}
	return c, terms
}

func (t *Table) value(term design.Term, row int) (product float64, level string) {
	var words []string
	product = 1
	for _, factor := range term.Factors {
		if factor.Categorical {
			words = append(words, t.Words[factor.Name][row])
		} else {
			product *= t.Numbers[factor.Name][row]
		}
	}
	return product, ring.Tuple(words)
}

// At returns a row's value in a column that was expanded from these terms.
func (t *Table) At(terms []design.Term, a design.Column, row int) float64 {
	x, level := t.value(terms[a.Term], row)
	if a.Sparse() && level != ring.Tuple(a.Values) {
		return 0
	}
	return x
}

// Scores returns w·e for each row, raised to a power. The weights may be nil.
func Scores(weights, residuals []float64, power int) []float64 {
	scores := make([]float64, len(residuals))
	for i, e := range residuals {
		if weights != nil {
			e *= weights[i]
		}
		scores[i] = dd.From(e).Pow(power).Hi
	}
	return scores
}
