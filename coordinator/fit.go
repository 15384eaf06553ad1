package coordinator

import (
	"context"
	"errors"
	"fmt"

	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/learn/linear"
)

// A Result is a fitted model, and what it was fitted on.
type Result struct {
	Formula string
	*linear.Model
	Census
	Warnings []string
}

// Fit fits the job's formula by least squares, as R's lm would on the flat join.
func Fit(ctx context.Context, job Job) (*Result, error) {
	return do(ctx, job, func(r *run) (*Result, error) {
		t, err := r.sum(ctx, (*plan).checkLabel)
		if err != nil {
			return nil, err
		}
		result, err := t.fit(ctx, job.Formula)
		if errors.Is(err, linear.ErrImprecise) {
			if t, err = r.refine(ctx, t); err == nil {
				return t.fit(ctx, job.Formula)
			}
		}
		return result, err
	})
}

func (p *plan) checkLabel() error {
	switch label := p.formula.Label; {
	case label == nil:
		return UsageError{errors.New("the formula needs a label before the ~, as in y ~ a + b")}
	case label.Categorical && label.Doubt != "":
		return fmt.Errorf("the label %s must be numbers, but %s; if that means a missing value, add it to --na", label.Name, label.Doubt)
	case label.Categorical:
		return fmt.Errorf("the label %s holds text, and a linear model needs numbers; for the chance of one value, write I(%s = 'value')", label.Name, label.Name)
	}
	return nil
}

func (t *total) fit(ctx context.Context, formula string) (*Result, error) {
	if t.cofactor.Count().Hi == 0 {
		return nil, t.emptiness()
	}
	result := &Result{Formula: formula, Census: t.census()}
	doubts, err := t.doubts()
	if err != nil {
		return nil, err
	}
	columns, err := design.Columns(t.cofactor, t.terms[1:], t.formula.Intercept)
	if err != nil {
		return nil, err
	}
	label := design.Column{Name: t.terms[0].Name, Index: t.terms[0].Index}
	if result.Model, err = linear.Fit(ctx, t.cofactor, label, columns, t.formula.Intercept); err != nil {
		return nil, err
	}
	result.Warnings = append(result.losses(), doubts...)
	result.warn(result.Tables[t.home(t.formula.Label)])
	return result, nil
}

// doubts looks at categories that may be numbers with a stray word among them.
// That is an error, unless they could well be classes such as 1, 2 and 3+.
func (t *total) doubts() (warnings []string, err error) {
	levels := make([]float64, len(t.Categories))
	for _, level := range t.cofactor.Levels {
		levels[level.Category]++
	}
	for i, term := range t.allTerms() {
		if term.Doubt == "" || !term.Categorical {
			continue
		}
		doubt := misread(term.Name, term.Doubt)
		if term.Misread || levels[t.terms[i].Index] > min(100, float64(t.count(t.nodes[t.home(term)]).Used)/4) {
			return nil, doubt
		}
		warnings = append(warnings, doubt.Error())
	}
	return warnings, nil
}

// warn adds the warnings about the model, given the table that holds its label.
func (r *Result) warn(labelled Table) {
	var aliased []string
	for _, c := range r.Coefficients {
		if c.Aliased {
			aliased = append(aliased, c.Term)
		}
	}
	if len(aliased) > 20 {
		aliased = append(aliased[:20], fmt.Sprintf("%d more", len(aliased)-20))
	}
	if aliased != nil {
		r.Warnings = append(r.Warnings, "not estimated, being collinear with earlier terms: "+list(aliased))
	}
	if r.Perfect {
		r.Warnings = append(r.Warnings, "the fit is essentially perfect, so its standard errors and tests mean little")
	}
	if labelled.Multiplied > 1 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the join repeats rows of %s, which holds the label; like lm on the flat join, "+
			"the standard errors take the repeats as independent, and may be too small", labelled.Name))
	}
}
