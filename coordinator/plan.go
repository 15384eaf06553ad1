package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/factorise"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/partition"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/query"
)

// A plan is what workers are told, and what is needed to read their answers.
type plan struct {
	*proto.Plan
	join    *query.Join
	formula *query.Formula
	// One for each of allTerms.
	terms []design.Term
	// The node of each of the join's tables.
	nodes []int
	// Why the job is partitioned as it is.
	reason  string
	cluster *proto.Size
}

// Check finds the faults in a job that show without summing its tables.
func Check(ctx context.Context, job Job) error {
	job.Survey, job.Shards = false, 0
	_, err := do(ctx, job, (*run).plan)
	return err
}

// plan checks the job against its tables. An error that may come from a wrong
// guess at a column's type is reported only once the guess has been checked.
func (r *run) plan() (*plan, error) {
	for {
		p, err := parse(r.Formula, r.From, r.Where, r.tables)
		if fault, ok := errors.AsType[*query.Error](err); ok && fault.Typed || err == nil && r.Survey {
			if surveyed, err := r.tables.settle(p.join); err != nil {
				return nil, err
			} else if surveyed {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		return p, p.build(r)
	}
}

// parse starts a plan. Even if it fails, the plan's join lists the tables that were opened.
func parse(formula, from, where string, tables query.Catalog) (p *plan, err error) {
	p = &plan{Plan: &proto.Plan{MaxLevels: design.MaxColumns}}
	if p.join, err = query.ParseJoin(from, where, tables); err == nil {
		p.formula, err = query.ParseFormula(formula, p.join)
	}
	if fault, ok := errors.AsType[*query.Error](err); ok && fault.Syntax {
		return p, UsageError{err}
	}
	return p, err
}

func (p *plan) build(r *run) (err error) {
	if p.cluster, err = r.Cluster.Size(); err != nil {
		return err
	}
	threads := int(p.cluster.Threads)
	if r.Shards > 0 {
		threads = 4 // Every shard must hold its rows in the same order, on whatever machine.
	}
	nodes := p.scanTables(threads)
	p.placeTerms(nodes)
	if err := p.arrange(nodes); err != nil {
		return err
	}
	if p.Partitions = uint32(r.Shards); r.Shards == 0 {
		p.reason = partition.Choose(p.Plan, r.Partition, p.cluster)
	}
	p.shareScans()
	// Summing so little in double-double takes less time than starting the program.
	work := 0.0
	for _, n := range p.Nodes {
		work += float64(p.source(n).Rows) * float64((4+len(n.Numbers))*(4+len(p.Numbers)))
	}
	p.Precise = r.Precise || work < 2e6
	return nil
}

func (p *plan) source(n *proto.Node) *proto.Source { return p.Sources[p.Scans[n.Scan].Source] }

// scanTables returns a node for each table, with a scan of its keys under its filter.
func (p *plan) scanTables(threads int) (nodes []*proto.Node) {
	for t, occurrence := range p.join.Tables {
		source := occurrence.Source
		if !slices.Contains(p.Sources, source) {
			p.Sources = append(p.Sources, source)
		}
		var conditions []string
		for _, e := range p.join.Filters[t] {
			conditions = append(conditions, e.String())
		}
		const laneRows = 1 << 15
		p.Scans = append(p.Scans, &proto.Scan{
			Source: uint32(slices.Index(p.Sources, source)), Filter: strings.Join(conditions, " AND "),
			Lanes: uint32(min(int64(threads), 1+source.Rows/laneRows)),
		})
		nodes = append(nodes, &proto.Node{Name: occurrence.Name, Scan: uint32(t)})
	}
	for v, variable := range p.join.Variables {
		for _, ref := range variable.Columns {
			if len(variable.Columns) > 1 {
				nodes[ref.Table].Variables = append(nodes[ref.Table].Variables, uint32(v))
				p.Scans[ref.Table].Keys = append(p.Scans[ref.Table].Keys, &proto.Key{Column: uint32(ref.Column), Type: variable.Type})
			}
		}
	}
	return nodes
}

// home returns the smallest table that can compute a term.
func (p *plan) home(term *query.Term) int {
	tables := term.Expr.Tables()
	if len(tables) == 0 {
		return 0
	}
	return slices.MinFunc(tables, func(a, b int) int { return cmp.Compare(p.join.Tables[a].Source.Rows, p.join.Tables[b].Source.Rows) })
}

// allTerms returns the label, if there is one, and then the formula's terms.
func (p *plan) allTerms() []*query.Term {
	if p.formula.Label == nil {
		return p.formula.Terms
	}
	return slices.Concat([]*query.Term{p.formula.Label}, p.formula.Terms)
}

// place records where the next of allTerms is among the matrix's numbers or categories.
func (p *plan) place(term *query.Term, index int) {
	factor := design.Factor{Name: term.Name, Identity: term.Name, Categorical: term.Categorical, Type: term.Expr.Type, Reference: term.Reference}
	p.terms = append(p.terms, design.Term{Name: term.Name, Factors: []design.Factor{factor}, Index: index, Single: term.Expr.Single()})
}

// placeTerms gives each term to a table. A scan's terms are kept sorted, so that
// the occurrences in a self-join can be seen to be alike.
func (p *plan) placeTerms(nodes []*proto.Node) {
	for _, term := range p.allTerms() {
		t, text := p.home(term), term.Expr.String()
		names, texts, places := &p.Numbers, &p.Scans[t].Numbers, &nodes[t].Numbers
		if term.Categorical {
			names, texts, places = &p.Categories, &p.Scans[t].Categories, &nodes[t].Categories
		}
		at, _ := slices.BinarySearch(*texts, text)
		*texts, *places = slices.Insert(*texts, at, text), slices.Insert(*places, at, uint32(len(*names)))
		p.place(term, len(*names))
		*names = append(*names, term.Name)
	}
}

// arrange makes the join tree. Its root, which is streamed, is the table that
// would cost most to hold; one that a like occurrence must hold anyway costs nothing.
func (p *plan) arrange(nodes []*proto.Node) error {
	relations, root, most := make([]factorise.Relation, len(nodes)), 0, -1.0
	for t, n := range nodes {
		relations[t].Rows = float64(p.source(n).Rows)
		for _, v := range n.Variables {
			relations[t].Variables = append(relations[t].Variables, int(v))
		}
		cost := partition.HeldBytes(p.source(n), p.Scans[t])
		if slices.ContainsFunc(p.Scans, func(other *proto.Scan) bool { return other != p.Scans[t] && protobuf.Equal(other, p.Scans[t]) }) {
			cost = 0
		}
		if cost > most {
			root, most = t, cost
		}
	}
	parents, cyclic := factorise.JoinTree(relations, root)
	if cyclic != nil {
		var names []string
		for _, t := range cyclic {
			names = append(names, nodes[t].Name)
		}
		return fmt.Errorf("the join conditions among %s form a cycle, which is not supported yet", list(names))
	}
	p.nodes = make([]int, len(nodes))
	var descend func(t, parent int)
	descend = func(t, parent int) {
		p.nodes[t], nodes[t].Parent = len(p.Nodes), int32(parent)
		p.Nodes = append(p.Nodes, nodes[t])
		for child := range nodes {
			if parents[child] == t {
				descend(child, p.nodes[t])
			}
		}
	}
	descend(root, -1)
	return nil
}

// shareScans lets held nodes that see a table alike read it once.
func (p *plan) shareScans() {
	scans := []*proto.Scan{p.Scans[p.Nodes[0].Scan]}
	p.Nodes[0].Scan = 0
	for _, n := range p.Nodes[1:] {
		scan := p.Scans[n.Scan]
		at := 1 + slices.IndexFunc(scans[1:], func(other *proto.Scan) bool { return protobuf.Equal(other, scan) })
		if at == 0 {
			at, scans = len(scans), append(scans, scan)
		}
		n.Scan = uint32(at)
	}
	p.Scans = scans
}

// key returns the columns of node a that it joins node b on.
func (p *plan) key(a, b int) (names []string) {
	n := p.Nodes[a]
	for k, v := range n.Variables {
		if slices.Contains(p.Nodes[b].Variables, v) {
			names = append(names, query.Quote(p.source(n).Columns[p.Scans[n.Scan].Keys[k].Column].Name))
		}
	}
	return names
}

// list writes "a", "a and b" or "a, b and c".
func list(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}
