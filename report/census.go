package report

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/cofactor/cofactor/coordinator"
)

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

func tablesJSON(census coordinator.Census, examples bool) (tables []tableJSON) {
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
	fmt.Fprintf(b, "Join: %s rows\n", comma(census.Rows))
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
