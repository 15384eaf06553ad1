package report

import (
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/cofactor/cofactor/coordinator"
)

// Explanation writes a plan. CSV holds its tables' rows alone.
func Explanation(w io.Writer, format Format, e *coordinator.Explanation) error {
	switch format {
	case JSON:
		return writeJSON(w, newExplanationJSON(e))
	case CSV:
		return Census(w, format, e.Census)
	}
	_, err := io.WriteString(w, Printable(explanationText(e)))
	return err
}

type explanationJSON struct {
	Formula          string      `json:"formula"`
	Tree             []nodeJSON  `json:"tree"`
	Width            float64     `json:"width"`
	Partitioning     string      `json:"partitioning"`
	Partitions       int         `json:"partitions"`
	Reason           string      `json:"reason"`
	Rows             *big.Int    `json:"rows"`
	FlatValues       *big.Int    `json:"flat_values"`
	FactorisedValues int64       `json:"factorised_values"`
	Tables           []tableJSON `json:"tables"`
	Warnings         []string    `json:"warnings"`
}

type nodeJSON struct {
	Table     string   `json:"table"`
	Parent    string   `json:"parent,omitempty"`
	Key       []string `json:"key,omitempty"`
	ParentKey []string `json:"parent_key,omitempty"`
	Terms     []string `json:"terms,omitempty"`
	Divided   bool     `json:"divided"`
}

func newExplanationJSON(e *coordinator.Explanation) explanationJSON {
	tree := make([]nodeJSON, len(e.Tree))
	for i, n := range e.Tree {
		if tree[i] = (nodeJSON{n.Table, "", n.Key, n.ParentKey, n.Terms, n.Divided}); n.Parent >= 0 {
			tree[i].Parent = e.Tree[n.Parent].Table
		}
	}
	return explanationJSON{
		e.Formula, tree, e.Width, string(e.Partitioning), e.Partitions, e.Reason,
		e.Rows, e.FlatValues, e.FactorisedValues, tablesJSON(e.Census, true), append([]string{}, e.Warnings...),
	}
}

func explanationText(e *coordinator.Explanation) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Plan for %s\n\nJoin tree (the root is streamed, and the rest are held in memory):\n", e.Formula)
	branch(&b, e.Tree, 0, "", "")
	var divided []string
	for _, n := range e.Tree {
		if n.Divided {
			divided = append(divided, n.Table)
		}
	}
	fmt.Fprintf(&b, "\nWidth: %g, so time is linear in the tables\nPartitioning: %s, ", e.Width, e.Partitioning)
	if divided == nil {
		fmt.Fprintf(&b, "in one task (%s)\n", e.Reason)
	} else {
		fmt.Fprintf(&b, "dividing %s among %d tasks (%s)\n", strings.Join(divided, ", "), e.Partitions, e.Reason)
	}
	fmt.Fprintf(&b, "Size: %s values flat, %s factorised", comma(e.FlatValues), humanize.Comma(e.FactorisedValues))
	if flat, _ := new(big.Float).SetInt(e.FlatValues).Float64(); e.FactorisedValues > 0 {
		fmt.Fprintf(&b, " (%s to 1)", digits(flat/float64(e.FactorisedValues), 3))
	}
	b.WriteString("\n\n")
	censusText(&b, e.Census)
	heading := "\nExamples of unmatched keys:\n"
	for _, t := range e.Tables {
		for _, u := range t.Examples {
			fmt.Fprintf(&b, "%s  %s finds no usable row of %s for %s\n", heading, t.Name, u.Neighbour, u)
			heading = ""
		}
	}
	return b.String()
}

// branch draws node i after lead, and its children after indent.
func branch(b *strings.Builder, tree []coordinator.Node, i int, lead, indent string) {
	n := tree[i]
	b.WriteString(lead + n.Table)
	switch key := strings.Join(n.Key, ", "); {
	case n.Parent < 0:
	case key == "":
		b.WriteString(" crossed")
	case slices.Equal(n.Key, n.ParentKey):
		fmt.Fprintf(b, " using (%s)", key)
	default:
		fmt.Fprintf(b, " on (%s) = %s(%s)", key, tree[n.Parent].Table, strings.Join(n.ParentKey, ", "))
	}
	if terms := n.Terms; len(terms) > 8 {
		fmt.Fprintf(b, ": %s and %d more", strings.Join(terms[:6], ", "), len(terms)-6)
	} else if len(terms) > 0 {
		b.WriteString(": " + strings.Join(terms, ", "))
	}
	b.WriteString("\n")
	for child := i + 1; child < len(tree); child++ {
		if tree[child].Parent != i {
			continue
		} else if slices.ContainsFunc(tree[child+1:], func(later coordinator.Node) bool { return later.Parent == i }) {
			branch(b, tree, child, indent+"├─ ", indent+"│  ")
		} else {
			branch(b, tree, child, indent+"└─ ", indent+"   ")
		}
	}
}
