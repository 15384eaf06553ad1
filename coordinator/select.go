package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/learn/linear"
	"github.com/cofactor/cofactor/learn/subset"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// Select chooses among the formula's terms by the job's Method and Criterion,
// which are best and bic by default, and fits those. Every model is of the same
// rows: the ones that miss no value of the whole formula.
func Select(ctx context.Context, job Job) (*Result, error) {
	return do(ctx, job, func(r *run) (*Result, error) {
		t, err := r.sum(ctx, (*plan).checkLabel)
		if err != nil {
			return nil, err
		}
		result, err := t.choose(ctx, job.Options)
		if errors.Is(err, linear.ErrImprecise) {
			if t, err = r.refine(ctx, t); err == nil {
				return t.choose(ctx, job.Options)
			}
		}
		return result, err
	})
}

// Select is [Select] among terms that the matrix holds.
func (m *Matrix) Select(ctx context.Context, job Job) (*Result, error) {
	if job.Criterion == string(subset.CV) {
		return nil, UsageError{fmt.Errorf("%s holds the sums of all the rows together, so none can be held out; use --criterion bic or aic, or read the tables", m.Name)}
	}
	t, notes, err := m.recall(&job, (*plan).checkLabel)
	if err != nil {
		return nil, err
	}
	result, err := t.choose(ctx, job.Options)
	if errors.Is(err, linear.ErrImprecise) {
		return nil, fmt.Errorf("%s: %w; make it again with scan --precise", m.Name, err)
	} else if err == nil {
		result.Warnings = append(result.Warnings, notes...)
	}
	return result, err
}

// recall returns the matrix as the total of a job's formula, which is the scan's if the job has none.
func (m *Matrix) recall(job *Job, check func(*plan) error) (t *total, warnings []string, err error) {
	saved, tables := m.saved, described{}
	if saved.Shard != nil {
		return nil, nil, fmt.Errorf("%s is only shard %d/%d; merge all the shards first", m.Name, saved.GetShard(), saved.Plan.Partitions)
	} else if cmp.Or(job.From, saved.From) != saved.From || cmp.Or(job.Where, saved.Where) != saved.Where ||
		job.NA != nil && slices.ContainsFunc(saved.Plan.Sources, func(s *proto.Source) bool { return s.Csv != nil && !slices.Equal(s.Csv.Na, job.NA) }) {
		return nil, nil, UsageError{fmt.Errorf("%s holds sums, not rows, so --from, --where and --na cannot differ from those of its scan", m.Name)}
	}
	for s, name := range saved.Tables {
		tables[name] = saved.Plan.Sources[s]
	}
	job.Formula = cmp.Or(job.Formula, saved.Formula)
	p, err := parse(job.Formula, saved.From, saved.Where, tables)
	if err == nil {
		err = p.bind(m)
	}
	if err == nil {
		err = check(p)
	}
	if err != nil {
		return nil, nil, err
	} else if len(p.terms) < len(p.Numbers)+len(p.Categories) {
		warnings = []string{fmt.Sprintf("this fits the rows that the scan kept, which miss no value of %s", saved.Formula)}
	}
	t = &total{plan: p}
	return t, warnings, t.add(protobuf.CloneOf(saved.Partial))
}

func (t *total) choose(ctx context.Context, o Options) (*Result, error) {
	if t.cofactor.Count().Hi == 0 {
		return nil, t.emptiness()
	} else if _, err := t.doubts(); err != nil {
		return nil, err
	}
	problem := subset.Problem{
		Cofactor: t.cofactor, Label: design.Column{Name: t.terms[0].Name, Index: t.terms[0].Index}, Terms: t.terms[1:], Intercept: t.formula.Intercept,
		Method: cmp.Or(subset.Method(o.Method), subset.Best), Criterion: cmp.Or(subset.Criterion(o.Criterion), subset.BIC),
	}
	if problem.Criterion == subset.CV {
		// TODO: problem.Folds = t.folds()
		return nil, UsageError{errors.New("--criterion cv is not supported yet")}
	}
	choice, err := subset.Choose(ctx, problem)
	if errors.Is(err, subset.ErrWork) && problem.Method != subset.Forward {
		return nil, fmt.Errorf("%w; use --method forward, or fewer terms", err)
	} else if err != nil {
		return nil, err
	}
	winner := t.narrow(choice.Terms)
	result, err := winner.fit(ctx, spellFormula(winner.terms, t.formula.Intercept))
	if err != nil {
		return nil, err
	}
	result.Warnings = append(result.Warnings, fmt.Sprintf("%s kept %d of %d terms; the standard errors and tests ignore that selection, and so overstate the evidence",
		strings.ToUpper(string(problem.Criterion)), len(choice.Terms), len(problem.Terms)))
	if len(choice.Terms) < len(problem.Terms) && slices.ContainsFunc(result.Tables, func(table Table) bool { return table.Missing > 0 }) {
		result.Warnings = append(result.Warnings, "rows that miss a value of any term, kept or not, are left out; a fit of this formula alone may have more")
	}
	return result, nil
}

// narrow returns the total as that of a formula with only some of its terms.
func (t *total) narrow(places []int) *total {
	narrow, p, formula := *t, *t.plan, *t.formula
	narrow.plan, p.formula = &p, &formula
	p.terms, formula.Terms = slices.Clone(t.terms[:1]), nil
	for _, place := range places {
		p.terms, formula.Terms = append(p.terms, t.terms[1+place]), append(formula.Terms, t.formula.Terms[place])
	}
	return &narrow
}

// spellFormula writes a label and its terms so that they can be fitted again.
func spellFormula(terms []design.Term, intercept bool) string {
	var parts []string
	if !intercept {
		parts = []string{"0"}
	}
	for _, term := range terms[1:] {
		factors := make([]string, len(term.Factors))
		for i, f := range term.Factors {
			switch factors[i] = f.Name; {
			case f.Reference != nil:
				factors[i] = fmt.Sprintf("C(%s, ref=%s)", f.Name, spellLevel(f))
			case f.Categorical && f.Type != table.Text:
				factors[i] = "C(" + f.Name + ")"
			}
		}
		parts = append(parts, strings.Join(factors, ":"))
	}
	return terms[0].Name + " ~ " + cmp.Or(strings.Join(parts, " + "), "1")
}

func spellLevel(f design.Factor) string {
	if f.Type == table.Text || table.Temporal(f.Type) {
		return "'" + strings.ReplaceAll(*f.Reference, "'", "''") + "'"
	}
	return *f.Reference
}
