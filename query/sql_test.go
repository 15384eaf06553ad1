package query

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

var sqlColumns = []Mention{
	{Column: &proto.Column{Name: "i", Type: table.Int}},
	{Column: &proto.Column{Name: "d", Type: table.Date}},
	{Column: &proto.Column{Name: "at", Type: table.Timestamp}},
	{Column: &proto.Column{Name: "s", Type: table.Text}},
	{Table: "T", Column: &proto.Column{Name: `a"$2`, Type: table.Float}},
}

func TestSQL(t *testing.T) {
	short := strings.NewReplacer(`CAST("i" AS DOUBLE PRECISION)`, "I", `CAST("s" AS VARCHAR)`, "S", "DOUBLE PRECISION", "DOUBLE")
	for text, want := range map[string]string{
		"i / 2":           "(I / NULLIF(2e0, 0))",
		"-i^2 - -1":       "((- power(I, 2e0)) - -1e0)",
		"i^0.5":           "CASE WHEN I > 0 OR I = 0 AND 0.5e0 >= 0 OR I < 0 AND 0.5e0 = floor(0.5e0) THEN power(I, 0.5e0) END",
		"i % 3":           `CAST(("i" % NULLIF(3, 0)) AS DOUBLE)`,
		"log(i)":          "ln(NULLIF(greatest(I, 0), 0))",
		"d":               `CAST("d" - DATE '1970-01-01' AS DOUBLE)`,
		"at":              `CAST(EXTRACT(EPOCH FROM "at") AS DOUBLE)`,
		"weekday(d)":      `CAST(EXTRACT(DOW FROM "d") AS DOUBLE)`,
		`t."a""$2" / i`:   `(NULLIF(CAST("T"."a""$2" AS DOUBLE), 'NaN') / NULLIF(I, 0))`,
		"s < 'it''s\\\n'": `CAST(CAST((S COLLATE "C" < ('it''s' || chr(92) || '' || chr(10) || '')) AS INTEGER) AS DOUBLE)`,
		"ifelse(i, 1, 0)": `CAST(CASE WHEN ("i" <> 0) THEN 1 WHEN (NOT ("i" <> 0)) THEN 0 ELSE CAST(NULL AS BIGINT) END AS DOUBLE)`,
	} {
		e, err := Detached(sqlColumns).Number(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := e.SQL(sqlColumns, nil); err != nil || short.Replace(got) != "("+want+")" {
			t.Errorf("%s: got %s, %v, want (%s)", text, short.Replace(got), err, want)
		}
	}
}

func TestALevelIsNeverSQL(t *testing.T) {
	categories, err := Detached(sqlColumns).ParseList("i")
	if err != nil {
		t.Fatal(err)
	}
	lookup := NewLookup([]string{"-7", "1' OR 1"})
	lookup.Values = []float64{1, 2, 0}
	got, err := LookUp(0, 0, categories[0].Factors).SQL(sqlColumns, []*proto.Lookup{lookup})
	if want := `(CAST(CASE "i" WHEN -7 THEN 1e0 WHEN '1'' OR 1' THEN 2e0 END AS DOUBLE PRECISION))`; err != nil || got != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func TestSQLThatWouldDoubleWithoutEndIsRefused(t *testing.T) {
	e, err := Detached(sqlColumns).Number(strings.Repeat("sqrt(", 99) + "i" + strings.Repeat(")", 99))
	if err != nil {
		t.Fatal(err)
	} else if _, err := e.SQL(sqlColumns, nil); err == nil || !strings.Contains(err.Error(), "nested too deeply") {
		t.Errorf("got %v", err)
	}
}

func TestEveryFunctionHasItsSQL(t *testing.T) {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(unary)), slices.Collect(maps.Keys(binary)), slices.Collect(maps.Keys(dateParts))) {
		if sqlForms[name] == "" && name != "+" && name != "-" && name != "*" {
			t.Errorf("%s has none", name)
		}
	}
}
