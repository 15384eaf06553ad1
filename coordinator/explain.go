package coordinator

import (
	"context"
	"math/big"
	"slices"

	"github.com/cofactor/cofactor/partition"
	"github.com/cofactor/cofactor/proto"
)

// An Explanation is a job's plan, and the sizes that running it found.
type Explanation struct {
	Formula string
	// Tree is the join tree, parents before children. Its root is streamed.
	Tree []Node
	// Width is the fractional hypertree width: time grows as the input to this power.
	Width        float64
	Partitioning partition.Mode
	Partitions   int
	Reason       string
	// The values in the flat join's keys and terms, and in the used rows of its tables.
	FlatValues       *big.Int
	FactorisedValues int64
	Census
	Warnings []string
}

// A Node is a table's place in the join tree.
type Node struct {
	Table string
	// Parent is a place in the tree, or -1.
	Parent int
	// Key and ParentKey are the columns that join it to its parent.
	Key, ParentKey []string
	Terms          []string
	// Divided is set if each partition has only a share of its rows.
	Divided bool
}

// Explain plans a job, and runs it as far as the sums.
func Explain(ctx context.Context, job Job) (*Explanation, error) {
	return do(ctx, job, func(r *run) (*Explanation, error) {
		t, err := r.sum(ctx, nil)
		if err != nil {
			return nil, err
		}
		return t.explain(job.Formula), nil
	})
}

func (t *total) explain(formula string) *Explanation {
	e := &Explanation{Formula: formula, Width: 1, Partitioning: partition.Split, Partitions: int(t.Partitions), Reason: t.reason, Census: t.census()}
	if t.Partitioning == proto.Partitioning_PARTITIONING_HASH {
		e.Partitioning = partition.Hash
	}
	variables := map[uint32]bool{}
	for i, n := range t.Nodes {
		node := Node{Table: n.Name, Parent: int(n.Parent), Divided: t.Partitions > 1 && (i == 0 || partition.Hashed(t.Scans[n.Scan]))}
		if i > 0 {
			node.Key, node.ParentKey = t.key(i, node.Parent), t.key(node.Parent, i)
		}
		for _, term := range t.terms {
			if term.Categorical() && slices.Contains(n.Categories, uint32(term.Index)) || !term.Categorical() && slices.Contains(n.Numbers, uint32(term.Index)) {
				node.Terms = append(node.Terms, term.Name)
			}
		}
		for _, v := range n.Variables {
			variables[v] = true
		}
		e.Tree = append(e.Tree, node)
		e.FactorisedValues += t.count(i).Used * int64(len(n.Variables)+len(node.Terms))
	}
	e.FlatValues = new(big.Int).Mul(e.Rows, big.NewInt(int64(len(variables)+len(t.terms))))
	if e.Warnings = e.losses(); e.Rows.Sign() == 0 {
		e.Warnings = []string{"the join is empty: " + t.whyEmpty()}
	}
	return e
}
