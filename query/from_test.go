package query

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

type catalog map[string]*proto.Source

func (c catalog) Names() []string                            { return slices.Sorted(maps.Keys(c)) }
func (c catalog) Inspect(name string) (*proto.Source, error) { return c[name], nil }

func (c catalog) Derive(q *Subquery) (*proto.Source, error) { return columns(q.Select), nil }

// columns describes a table. Names that start with g are text, and tags cannot be used.
func columns(names string) *proto.Source {
	source := describe()
	for name := range strings.SplitSeq(names, ",") {
		column := &proto.Column{Name: name, Type: table.Int}
		if name[0] == 'g' {
			column.Type = table.Text
		} else if name == "tags" {
			column.Problem = "column tags is nested"
		}
		source.Columns = append(source.Columns, column)
	}
	return source
}

var tables = catalog{
	"r": columns("k,y,a,b,c,g"), "s": columns("k,j,a,z"), "u": columns("J,w"), "c": columns("y,case"),
	"odd one": columns("y,unit price,end,tags"),
}

// summary writes a join's variables, and then its filters.
func summary(j *Join) string {
	var parts []string
	for _, v := range j.Variables {
		var names []string
		for _, r := range v.Columns {
			names = append(names, j.scope.qualified(r))
		}
		parts = append(parts, strings.Join(names, "="))
	}
	for t, filters := range j.Filters {
		for _, e := range filters {
			parts = append(parts, j.Tables[t].Name+":"+e.String())
		}
	}
	return strings.Join(parts, " ")
}

func TestJoins(t *testing.T) {
	for _, c := range []struct{ from, where, want string }{
		{"r JOIN s USING (k)", "", "r.k=s.k"},
		{"R inner join S using (K, k) JOIN u USING (j)", "", "r.k=s.k s.j=u.J"},
		{"r NATURAL JOIN s", "", "r.k=s.k r.a=s.a"},
		{"r JOIN (s NATURAL JOIN u) USING (k)", "", "s.j=u.J r.k=s.k"},
		{"r CROSS JOIN u", "1 = 0", "r:((1) = (0))"},
		{"r, s, u", "r.k = s.k AND w = s.k AND z > 1", `r.k=s.k=u.w s:("z" > (1))`},
		{"r AS x JOIN s y ON x.k = y.j AND x.a < b", "", `x.k=y.j x:("a" < "b")`},
		{"r JOIN r other USING (k)", "other.a = 1", `r.k=other.k other:("a" = (1))`},
		{"r JOIN s USING (k)", "k < z", `r.k=s.k s:("k" < "z")`},
		{"r JOIN u ON a = w AND b = w", "", `r.a=u.w r:("a" = "b")`},
		{`"odd one" JOIN u ON "unit price" = u.w`, "", `"odd one"."unit price"=u.w`},
	} {
		if j, err := ParseJoin(c.from, c.where, tables); err != nil {
			t.Errorf("%s: %v", c.from, err)
		} else if got := summary(j); got != c.want {
			t.Errorf("%s: got %s, want %s", c.from, got, c.want)
		}
	}
}

func TestJoinErrors(t *testing.T) {
	for from, want := range map[string]string{
		"odd_one":                                  `there is no table odd_one in --data; did you mean "odd one"?`,
		"r JOIN s":                                 "expected USING (columns) or ON",
		"r JOIN r USING (k)":                       "r names two tables of the join; give one an alias",
		"r JOIN u USING (k)":                       "there is no column k in u",
		"r NATURAL JOIN u":                         "share no column",
		"r JOIN s ON k = 1":                        "k is ambiguous: it could be r.k or s.k",
		"r x JOIN s ON r.k = s.k":                  "there is no table r in the join",
		"r, s JOIN u ON r.k = u.w":                 "table r is not joined yet at this point",
		"r JOIN u ON g = w":                        "g holds text, but w holds numbers",
		"r JOIN s USING (k) s.k":                   "unexpected s.k",
		`r JOIN "odd one" ON tags`:                 "column tags is nested",
		"r RIGHT JOIN s USING (k)":                 "RIGHT JOIN is not supported",
		"r LEFT JOIN s ON r.k < s.k":               "must be an equality between s and one table before it",
		"r LEFT JOIN (s NATURAL JOIN u) USING (k)": "must be one table or subquery",
		"r JOIN (SELECT k FROM s) ":                "expected a name for the subquery",
	} {
		if _, err := ParseJoin(from, "", tables); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", from, err, want)
		}
	}
}

// Each row of the two columns is compared, as a join compares them.
func TestKeysMatchByValue(t *testing.T) {
	for _, c := range []struct {
		left, right sample
		want        string
	}{
		{sample{"k", table.Bool, "1|0|1|∅"}, sample{"k", table.Int, "1|0|2|0"}, "==.."},
		{sample{"k", table.Bool, "1|0"}, sample{"k", table.Float, "1|0.5"}, "=."},
		{sample{"k", table.Int, "501|0|1|9007199254740993|9223372036854775807|-9223372036854775808|-9223372036854775808"},
			sample{"k", table.Float, "501|-0|1.5|9007199254740992|9223372036854775808|-9223372036854775808|-Inf"}, "==...=."},
		{sample{"k", table.Int, "-3|9223372036854775807"}, sample{"k", table.BigInt, "-3|9223372036854775808"}, "=."},
		{sample{"k", table.BigInt, "18446744073709551616|18446744073709551617|0|2"},
			sample{"k", table.Float, "18446744073709551616|18446744073709551616|-0|2.4"}, "=.=."},
		{sample{"k", table.Date, "2024-02-29|1969-12-31|1970-01-01"},
			sample{"k", table.Timestamp, "2024-02-29 00:00:00|1969-12-31 00:00:00|1969-12-31 23:00:00"}, "==."},
		{sample{"k", table.Timestamp, "1970-01-01 00:00:01|1970-01-01 00:00:01"}, sample{"k", table.TimestampNanos, "1000000000|1000000001"}, "=."},
		{sample{"k", table.Null, "∅|∅"}, sample{"k", table.Text, "0|∅"}, ".."},
	} {
		for _, from := range []string{"a JOIN b USING (k)", "b JOIN a ON a.k = b.k"} {
			j, err := ParseJoin(from, "", catalog{"a": describe(c.left), "b": describe(c.right)})
			if err != nil {
				t.Fatal(err)
			}
			keys := func(s sample) []string {
				p := NewProgram(describe(s))
				return strings.Split(run(p, p.Key(0, j.Variables[0].Type), s), "|")
			}
			got, right := "", keys(c.right)
			for i, key := range keys(c.left) {
				got += map[bool]string{true: "=", false: "."}[key == right[i] && key != "∅"]
			}
			if got != c.want {
				t.Errorf("%s, %v to %v: got %s, want %s", from, c.left.kind, c.right.kind, got, c.want)
			}
		}
	}
}

func TestKeysThatCannotMatch(t *testing.T) {
	for _, kind := range []table.Type{table.Text, table.Date} {
		_, err := ParseJoin("a NATURAL JOIN b", "", catalog{"a": columns("k"), "b": describe(sample{name: "k", kind: kind})})
		if want := "cannot join a.k, which holds numbers, to b.k, which holds " + table.Holds(kind); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
