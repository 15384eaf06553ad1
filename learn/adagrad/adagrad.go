// Package adagrad fits least squares by batch gradient descent on a cofactor,
// which gives the gradient over all the rows without reading them again.
package adagrad

import (
	"context"
	"errors"
	"math"

	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/learn/penalised"
	"github.com/cofactor/cofactor/ring"
)

// A Descent is where gradient descent ended.
type Descent struct {
	// Estimates has the intercept first, if there is one, and then one for each column.
	Estimates  []float64
	Iterations int
	// Converged is set if the gradient fell to rounding.
	Converged bool
}

const (
	// tolerance is the gradient, as a share of the largest scaled estimate, that counts as zero.
	tolerance = 1e-13
	// A descent gives up after so many iterations, or multiplications.
	maxIterations = 1_000_000
	maxWork       = 20_000_000_000
)

// Fit regresses the label on the columns, with a ridge penalty if p is not zero.
// Without one, aliased columns should be left out: they would share their effect.
func Fit(ctx context.Context, c *ring.Cofactor, label design.Column, columns []design.Column, intercept bool, p penalised.Penalty) (*Descent, error) {
	if err := p.Check(); err != nil {
		return nil, err
	} else if p.Lambda > 0 && p.L1Ratio > 0 {
		return nil, errors.New("gradient descent needs a smooth objective, so its penalty can only be a ridge")
	}
	s, err := penalised.NewSystem(c, penalised.Regression{Label: label, Columns: columns, Intercept: intercept}, p.Raw || p.Lambda == 0)
	if err != nil {
		return nil, err
	}
	return descend(ctx, s, p.Lambda, min(maxIterations, maxWork/max(1, s.Size())))
}

// descend gives coefficient j AdaGrad's step α/√Σgⱼ², summed over its gradients so
// far. Columns and label are scaled so that α = 1 suits any units. Such steps alone
// need iterations in proportion to the condition number; Nesterov's momentum, dropped
// whenever it leads uphill, makes that its square root.
func descend(ctx context.Context, s *penalised.System, ridge float64, limit int) (*Descent, error) {
	right := s.Right()
	p, rate := len(right), 0.0
	roots, history, gradient := make([]float64, p), make([]float64, p), make([]float64, p)
	for j := range roots {
		if roots[j] = math.Sqrt(s.Square(j) + ridge); roots[j] == 0 {
			roots[j] = 1
		}
		rate = max(rate, math.Abs(right[j])/roots[j])
	}
	// The gradient is taken ahead of beta, where its momentum would carry it.
	beta, ahead, run := make([]float64, p), make([]float64, p), 0.0
	for k := 0; ctx.Err() == nil; k++ {
		s.Apply(gradient, ahead)
		steepest, size := 0.0, rate
		for j, b := range ahead {
			gradient[j] = (gradient[j] + ridge*b - right[j]) / roots[j]
			steepest, size = max(steepest, math.Abs(gradient[j])), max(size, math.Abs(b)*roots[j])
		}
		if converged := steepest <= tolerance*size; converged || k == limit {
			return &Descent{s.Estimates(ahead), k, converged}, nil
		}
		climb := 0.0
		for j, g := range gradient {
			g /= rate
			history[j] += g * g
			// Starting the sum at one keeps a small first gradient from taking a long step.
			ahead[j] -= rate * g / math.Sqrt(1+history[j]) / roots[j]
			climb += g * (ahead[j] - beta[j]) * roots[j]
		}
		if run++; climb > 0 {
			run = 0
		}
		for j, b := range ahead {
			beta[j], ahead[j] = b, b+run/(run+3)*(b-beta[j])
		}
	}
	return nil, ctx.Err()
}
