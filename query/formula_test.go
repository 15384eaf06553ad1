package query

import (
	"strings"
	"testing"
)

// expand writes a formula's terms: 1 for the intercept, and a category with its reference in brackets.
func expand(from, text string) (string, error) {
	j, err := ParseJoin(from, "", tables)
	if err != nil {
		return "", err
	}
	f, err := ParseFormula(text, j)
	if err != nil {
		return "", err
	}
	var names []string
	if f.Intercept {
		names = append(names, "1")
	}
	for _, term := range f.Terms {
		switch f := term.Factors[0]; {
		case f.Reference != nil:
			names = append(names, term.Name+"["+*f.Reference+"]")
		case f.Categorical:
			names = append(names, term.Name+"[]")
		default:
			names = append(names, term.Name)
		}
	}
	return strings.Join(names, " "), nil
}

// Terms expand, and are ordered, by the rules of R's formulas.
func TestFormulas(t *testing.T) {
	for _, c := range []struct{ from, text, want string }{
		{"r", "y ~ 1", "1"},
		{"r", "~ a + y", "1 a y"},
		{"r", "y ~ b + A + a + y", "1 b A"},
		{"r", "y ~ 0 + a", "a"},
		{"r", "y ~ a | 0", "1 a"},
		{"r", "y ~ a - 1", "a"},
		{"r", "y ~ -1 + a + 1", "1 a"},
		{"r", "y ~ a - a + b + a", "1 b a"},
		{"r", "y ~ a:b + c + b:a + a:a", "1 c a a:b"},
		{"r", "y ~ a*b*c - a:c", "1 a b c a:b b:c a:b:c"},
		{"r", "y ~ (a + b + c)^2", "1 a b c a:b a:c b:c"},
		{"r", "y ~ (a + b):c + a^2", "1 a a:c b:c"},
		{"r", "y ~ poly(a, 3) + I(a ^ 2) + log(b)", "1 a I(a^2) I(a^3) log(b)"},
		{"r", "y ~ poly(a-b, degree=2, raw=TRUE)", "1 a-b I((a-b)^2)"},
		{"r", "y ~ g + C(a) + factor(b > 0) + a", "1 g[] a[] b > 0[] a"},
		{"r", `y ~ C(g, ref="x") + C(a, ref=-3)`, "1 g[x] a[-3]"},
		{"r", "log(y/k) ~ . - (a + b)", "1 c g[]"},
		{"r", "y ~ . + C(g, ref='x')", "1 k a b c g[x]"},
		{"r JOIN s USING (k)", "y ~ . - s.a", "1 r.a b c g[] j z"},
		{"r JOIN s USING (k)", "y ~ r.a + s.a + k:z", "1 r.a s.a k:z"},
		{"s JOIN u ON s.j = u.j", "z ~ .", "1 k a w"},
		{"u JOIN u v USING (j)", "u.w ~ .", "1 v.w"},
		{"c", "y ~ case - 1 + I(case + 1)", "case I(case + 1)"},
		{`"odd one"`, "y ~ . - tags", `1 "unit price" "end"`},
	} {
		if got, err := expand(c.from, c.text); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func TestFormulaErrors(t *testing.T) {
	for _, c := range []struct{ from, text, want string }{
		{"r", "y", "expected ~, as in y ~ a + b"},
		{"r", "y ~", "expected a term"},
		{"r", "y ~ i(k)", "for fixest's i(a), write C(a)"},
		{"r", `y ~ I(g == "p")`, "text goes in single quotes"},
		{"r", "y ~ a/b", "arithmetic in a formula goes inside I(…)"},
		{"r", "y ~ log(g)", "g holds text, where a number is needed"},
		{"r", "y ~ poly(a, 0)", "expected a whole number from 1 to 100"},
		{"r", "y ~ poly(a, 2, raw=FALSE)", "poly gives raw powers only"},
		{"r", "y ~ C(g, ref=a)", "expected a level"},
		{"r", "y ~ C(g, ref='x') + C(g, ref='z')", "g already has the reference level x"},
		{"r", "y ~ poly(a, 100) * poly(b, 100)", "over the limit of 5000 terms"},
		{"r JOIN s USING (k)", "y ~ a", "a is ambiguous: it could be r.a or s.a"},
		{`"odd one"`, "y ~ .", "column tags is nested"},
		{`"odd one"`, "y ~ tags", "column tags is nested"},
	} {
		if _, err := expand(c.from, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}
