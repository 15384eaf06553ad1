package report

import (
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/cofactor/cofactor/coordinator"
)

// Census writes what became of each table's rows in a join.
func Census(w io.Writer, format Format, census coordinator.Census) error {
	switch tables := tablesJSON(census, false); format {
	case JSON:
		return writeJSON(w, map[string]any{"rows": census.Rows, "tables": tables})
	case CSV:
		rows := [][]string{{"name", "rows", "filtered", "missing", "unmatched", "used", "multiplied"}}
		for _, t := range tables {
			rows = append(rows, []string{
				t.Name, fmt.Sprint(t.Rows), fmt.Sprint(t.Filtered), fmt.Sprint(t.Missing), fmt.Sprint(t.Unmatched), fmt.Sprint(t.Used), t.Multiplied.String(),
			})
		}
		return writeCSV(w, rows, 0)
	}
	var b strings.Builder
	censusText(&b, census)
	_, err := io.WriteString(w, b.String())
	return err
}

type tableJSON struct {
	Name       string          `json:"name"`
	Rows       int64           `json:"rows"`
	Filtered   int64           `json:"filtered"`
	Missing    int64           `json:"missing"`
	Unmatched  int64           `json:"unmatched"`
	Used       int64           `json:"used"`
	Multiplied number          `json:"multiplied"`
	Examples   []unmatchedJSON `json:"unmatched_keys,omitempty"`
}

type unmatchedJSON struct {
	Neighbour string     `json:"table"`
	Columns   []string   `json:"columns"`
	Keys      [][]string `json:"keys"`
}

func tablesJSON(census coordinator.Census, examples bool) []tableJSON {
	tables := []tableJSON{}
	for _, t := range census.Tables {
		table := tableJSON{t.Name, t.Rows, t.Filtered, t.Missing, t.Unmatched, t.Used, number(t.Multiplied), nil}
		for _, u := range t.Examples {
			if examples {
				table.Examples = append(table.Examples, unmatchedJSON(u))
			}
		}
		tables = append(tables, table)
	}
	return tables
}

// comma groups the digits of n.
func comma(n *big.Int) string { return humanize.BigComma(new(big.Int).Set(n)) }

func censusText(b *strings.Builder, census coordinator.Census) {
	if fmt.Fprintf(b, "Join: %s rows\n", comma(census.Rows)); census.Tables == nil {
		return
	}
	rows := [][]string{{"", "Read", "Filtered", "Missing", "Unmatched", "Used", "Multiplied"}}
	for _, t := range census.Tables {
		row := []string{t.Name}
		for _, n := range []int64{t.Rows, t.Filtered, t.Missing, t.Unmatched, t.Used} {
			row = append(row, humanize.Comma(n))
		}
		switch {
		case t.Multiplied == 1:
			row = append(row, "1x")
		case t.Used > 0:
			row = append(row, digits(t.Multiplied, 3)+"x")
		}
		rows = append(rows, row)
	}
	align(b, rows, 1)
}
