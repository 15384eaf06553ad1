package coordinator

import (
	"context"
	"errors"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/ring"
)

// This file is what package maintain needs in order to keep a job's sums itself.

// A Description is a job's FROM clause, and the tables that it names.
type Description struct {
	From   string
	Tables map[string]*proto.Source
}

// Describe checks a job for a fit, and describes its tables.
func Describe(ctx context.Context, job Job) (*Description, error) {
	return do(ctx, job, func(r *run) (*Description, error) {
		q, err := r.prepare(r.From, r.Where, r.ask)
		if err == nil {
			err = q.checkLabel()
		}
		return &Description{r.From, r.tables.described}, err
	})
}

// Sum returns the cofactor of the job's label and terms, over a join that may be empty.
func Sum(ctx context.Context, job Job) (*ring.Cofactor, error) {
	return do(ctx, job, func(r *run) (*ring.Cofactor, error) {
		t, err := r.sum(ctx, nil)
		if err != nil {
			return nil, err
		}
		return t.cofactor, nil
	})
}

// Cofactor returns what [Sum] would have for the job that was scanned.
func (m *Matrix) Cofactor() (*ring.Cofactor, error) {
	return ring.Decode(m.saved.Partial.GetCofactor(), len(m.saved.Plan.Numbers), len(m.saved.Plan.Categories))
}

// FitCofactor fits a job from a cofactor that is as [Sum] gives it, and from tables
// that have no rows. The result says nothing of the tables.
func FitCofactor(ctx context.Context, job Job, c *ring.Cofactor) (*Result, error) {
	if c.Count().Hi == 0 {
		return nil, errors.New("there are no rows to fit")
	}
	return do(ctx, job, func(r *run) (*Result, error) {
		t, err := r.sum(ctx, nil)
		if err != nil {
			return nil, err
		}
		t.cofactor = c
		if err := job.checkFit(t.plan); err != nil {
			return nil, err
		}
		result, err := t.fit(ctx, job)
		if err == nil {
			result.Warnings = nil
			result.conclude(t)
			result.Tables = nil
		}
		return result, err
	})
}
