package absorb

import (
	"context"
	"errors"
	"slices"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/learn/linear"
)

var errUnsettled = errors.New("the absorbed effects did not converge, as too few rows, or too little weight, connect their levels; absorb fewer effects, or leave out the rows of least weight")

const (
	// cheapSteps take about as long as making the factors does. They are enough for well connected levels.
	cheapSteps = 40
	maxSteps   = 10_000
	// reach is the share of a squared error that a round may leave, if another will follow.
	// Steps in doubles go astray when they are asked for nearly all their digits.
	reach = 1e-12
	// maxStretch keeps the goal for a residual above its rounding.
	maxStretch = 1e6
)

// A solver solves for the minor levels' shares by preconditioned conjugate gradients,
// for every column at once, so that a step reads the graph just once.
type solver struct {
	*sweeper[float64]
	precise bool      // Set if the gaps are found in double-double, round after round.
	goals   []float64 // For each column's squared error.
	factors []*factor // Nil while the diagonal serves to precondition.
	spare   kernel.Rows[float64]
}

// solve returns the shares that close the gaps, which it spoils, and whether any was needed.
func (s *solver) solve(ctx context.Context, gaps kernel.Rows[float64]) (shares kernel.Rows[float64], moved bool, err error) {
	shares = kernel.NewRows[float64](gaps.Len(), gaps.Stride)
	if s.factors == nil {
		if steps, err := s.iterate(ctx, shares, gaps, cheapSteps); !errors.Is(err, errUnsettled) {
			return shares, steps > 0, err
		}
		if s.factors, err = newFactors(ctx, s.graph, len(s.threads)); err != nil {
			return shares, false, err
		}
		s.spare, moved = kernel.NewRows[float64](gaps.Len(), gaps.Stride), true
	}
	steps, err := s.iterate(ctx, shares, gaps, maxSteps)
	if errors.Is(err, errUnsettled) && steps < maxSteps && !s.precise {
		err = linear.ErrImprecise // Rounded sums contradict each other.
	}
	return shares, moved || steps > 0, err
}

func (s *solver) precondition(z, r kernel.Rows[float64]) {
	if s.factors == nil {
		copy(z.Data, r.Data)
		kernel.Average(z, s.diagonal[s.major:])
		return
	}
	clear(z.Data)
	for _, f := range s.factors {
		copy(s.spare.Data, r.Data)
		f.solve(s.spare)
		kernel.Add(z.Data, s.spare.Data)
	}
}

// iterate improves x, and keeps its residual r, until every column reaches its goal.
//
// A column's squared error is at most ρ = rᵀz over the least eigenvalue of the preconditioned
// matrix. The sum of ‖p‖²/pᵀSp over the directions p so far is the sum of the inverses of the
// eigenvalues found, and stands in for the inverse of the least: it is the stretch.
func (s *solver) iterate(ctx context.Context, x, r kernel.Rows[float64], limit int) (steps int, err error) {
	z, p := kernel.NewRows[float64](r.Len(), r.Stride), kernel.NewRows[float64](r.Len(), r.Stride)
	s.precondition(z, r)
	copy(p.Data, z.Data)
	rho := dots(r, z)
	goals, norms := slices.Clone(s.goals), slices.Clone(rho)
	stretches, lengths, turns := make([]float64, r.Stride), make([]float64, r.Stride), make([]float64, r.Stride)
	open := make([]bool, r.Stride)
	for j := range goals {
		if s.precise {
			goals[j] = max(goals[j], reach*rho[j])
		}
		open[j] = rho[j] > goals[j]
	}
	for ; slices.Contains(open, true); steps++ {
		if steps == limit {
			return steps, errUnsettled
		}
		q, err := s.sweep(ctx, p, nil, nil)
		if err != nil {
			return steps, err
		}
		clear(lengths)
		for j, curvature := range dots(p, q) {
			if open[j] && !(curvature > 0) {
				return steps, errUnsettled
			} else if open[j] {
				lengths[j], stretches[j] = rho[j]/curvature, stretches[j]+norms[j]/curvature
			}
		}
		for from := 0; from < len(x.Data); from += len(lengths) {
			for j, length := range lengths {
				x.Data[from+j] += length * p.Data[from+j]
				r.Data[from+j] -= length * q.Data[from+j]
			}
		}
		s.precondition(z, r)
		clear(turns)
		for j, next := range dots(r, z) {
			if open[j] = open[j] && !(next*min(stretches[j], maxStretch) <= goals[j]); open[j] {
				turns[j] = next / rho[j]
				rho[j], norms[j] = next, next+turns[j]*turns[j]*norms[j]
			}
		}
		for from := 0; from < len(p.Data); from += len(turns) {
			for j, turn := range turns {
				p.Data[from+j] = z.Data[from+j] + turn*p.Data[from+j]
			}
		}
	}
	return steps, nil
}

// dots returns the dot product of each column of a with that of b.
func dots(a, b kernel.Rows[float64]) []float64 {
	sums := make([]float64, a.Stride)
	for from := 0; from < len(a.Data); from += len(sums) {
		for j := range sums {
			sums[j] += a.Data[from+j] * b.Data[from+j]
		}
	}
	return sums
}
