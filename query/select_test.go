package query

import (
	"strings"
	"testing"
)

func TestWhatASubqueryCannotDoIsNamed(t *testing.T) {
	for _, c := range []struct{ from, where, want string }{
		{"(SELECT k FROM r ORDER BY k) q", "", "cannot have ORDER BY, LIMIT or UNION"},
		{"(SELECT k FROM r GROUP BY k LIMIT 3) q", "", "cannot have ORDER BY, LIMIT or UNION"},
		{"r", "k NOT IN (SELECT k FROM s)", "IN takes a list of values"},
		{"r", "a > avg(a)", "avg is an aggregate"},
		{"r", "count(*) > 1", "count is an aggregate"},
		{"r LEFT JOIN s ON r.k < s.k", "", "must be an equality between s and one table before it"},
	} {
		if _, err := ParseJoin(c.from, c.where, tables); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s WHERE %s: %v, want %q", c.from, c.where, err, c.want)
		}
	}
}
