package penalised

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A solver minimises ½βᵀGβ − bᵀβ + l1·‖β‖₁ + ½·l2·‖β‖², from wherever it last stopped.
//
// Coordinate descent finds which coefficients are zero, and the others' signs,
// but crawls on correlated columns. With the signs fixed the objective is a
// quadratic, so Newton's step on that face goes the rest of the way.
type solver struct {
	*System
	ratio, l1, l2 float64
	beta          []float64
	rest          []float64 // b − Gβ.
	reduction     *reduction

	// The last face, whose equations often serve again.
	face      []int
	equations *equations
	// damping keeps conjugate gradients from running off along a face's null space.
	damping float64
}

const (
	// tolerance is the slope, as a share of the fit's size, that counts as flat.
	tolerance = 1e-12
	// forcing is the share of the slope that an iterated Newton's step may leave.
	forcing   = 1e-6
	maxRounds = 2000
)

func newSolver(s *System, ratio float64) *solver {
	v := &solver{System: s, ratio: ratio, beta: make([]float64, len(s.right)), rest: slices.Clone(s.right), damping: 1e-3}
	if ratio == 0 {
		v.reduction = s.reduce()
	}
	return v
}

// slope returns how fast the objective falls as coefficient j grows, or rises if it is negative.
func (v *solver) slope(j int) float64 {
	if b := v.beta[j]; b != 0 {
		return v.rest[j] - v.l2*b - math.Copysign(v.l1, b)
	}
	return shrink(v.rest[j], v.l1)
}

func shrink(x, by float64) float64 {
	if math.Abs(x) <= by {
		return 0
	}
	return x - math.Copysign(by, x)
}

// norm returns the most that any one of these coefficients adds to a fit.
func (v *solver) norm(beta []float64) float64 {
	most := 0.0
	for j, b := range beta {
		if square := b * b * v.gram.diagonal[j]; square > most {
			most = square
		}
	}
	return math.Sqrt(most)
}

// size is what the rounding in the slopes is in proportion to.
func (v *solver) size() float64 { return v.spread + v.norm(v.beta) }

// descend goes on until no slope is above a share of the fit's size, and reports whether it got there.
func (v *solver) descend(ctx context.Context, lambda, share float64) bool {
	v.l1, v.l2 = lambda*v.ratio, lambda*(1-v.ratio)
	for round := 0; round < maxRounds && ctx.Err() == nil; round++ {
		flat, limit := true, share*v.size()
		for j := 0; j < len(v.beta) && flat; j++ {
			slope := v.slope(j)
			flat = slope*slope <= limit*limit*(v.gram.diagonal[j]+v.l2)
		}
		if flat {
			return true
		} else if v.l1 > 0 {
			v.sweep()
		}
		// An exact step that a sign stops leaves a smaller face, so this ends.
		for v.advance(v.newton(ctx)) && v.equations.lower != nil && ctx.Err() == nil {
		}
	}
	return false
}

// sweep minimises along each coefficient in turn.
func (v *solver) sweep() {
	g, moved, noise := v.gram, 0.0, tolerance/10*v.size()
	for j, b := range v.beta {
		pull := v.rest[j] + moved*g.means[j] + g.square(j)*b
		// A copy of a column that is in the fit must not be let in by rounding.
		if b == 0 && math.Abs(pull) <= v.l1+noise*math.Sqrt(g.diagonal[j]) {
			continue
		}
		v.beta[j] = shrink(pull, v.l1) / (g.square(j) + v.l2)
		g.addRow(v.rest, j, b-v.beta[j])
		moved += g.means[j] * (v.beta[j] - b)
	}
	floats.AddScaled(v.rest, moved, g.means)
}

// newton returns the step to the least of the quadratic that holds on the present face.
func (v *solver) newton(ctx context.Context) []float64 {
	step, face := make([]float64, len(v.beta)), make([]int, 0, len(v.face))
	reduced := v.reduction != nil && v.l2 > 0
	for j, b := range v.beta {
		if b != 0 || v.l1 == 0 && v.units[j] != 0 {
			face = append(face, j)
		}
	}
	if reduced {
		face = v.reduction.kept
	}
	if v.equations == nil || !slices.Equal(face, v.face) {
		v.face, v.equations = face, newEquations(v.gram.part(face), v.l2)
	} else if v.equations.ridge != v.l2 {
		v.equations = newEquations(v.equations.matrix, v.l2)
	}
	e, slopes, noise := v.equations, make([]float64, len(face)), tolerance/10*v.size()
	for k, j := range face {
		slopes[k] = v.slope(j)
	}
	switch {
	case reduced:
		v.reduction.solve(ctx, step, e, slopes)
	case e.lower != nil:
		scatter(step, face, e.solve(ctx, slopes, 0, noise))
	case v.l1 == 0 && v.l2 > 0:
		scatter(step, face, e.solve(ctx, slopes, forcing, 0))
	default: // The face will change, so a rough step will do.
		scatter(step, face, e.iterate(ctx, slopes, 1e-2, noise, func(dst, x []float64) {
			for i, x := range x {
				dst[i] += (v.l2 + v.damping*e.diagonal[i]) * x
			}
		}))
	}
	return step
}

// advance takes as much of a step as lowers the objective, holding at zero the
// coefficients that would change sign. It reports whether there were any.
func (v *solver) advance(step []float64) (stopped bool) {
	// Up to first no sign changes, and past last no more do.
	first, last := 1.0, 0.0
	for j, b := range v.beta {
		if v.l1 > 0 && b*step[j] < 0 && -b/step[j] <= 1 {
			first, last, stopped = min(first, -b/step[j]), max(last, -b/step[j]), true
		}
	}
	move, image := make([]float64, len(step)), make([]float64, len(step))
	for t := 1.0; ; t = max(first, min(last, t/4)) {
		gain := 0.0
		for j, b := range v.beta {
			if move[j] = t * step[j]; v.l1 > 0 && b*step[j] < 0 && -b/step[j] <= t {
				move[j] = -b
			}
			gain += move[j] * (v.slope(j) - v.l2*move[j]/2)
		}
		if v.gram.apply(image, move); t <= first || gain > floats.Dot(move, image)/2 {
			floats.Add(v.beta, move)
			floats.Sub(v.rest, image)
			if v.damping = max(v.damping/4, 1e-12); t < 1 {
				v.damping = min(v.damping*16, 1)
			}
			return stopped
		}
	}
}

// polish corrects a solution for the rounding in G and b, which ill-conditioning
// magnifies. It returns how far it moved, and the last of its steps, as shares of the fit.
func (v *solver) polish(ctx context.Context) (moved, doubt float64) {
	start := slices.Clone(v.beta)
	share := func(x []float64) float64 {
		return v.norm(x) / max(v.norm(v.beta), tolerance*v.spread, math.SmallestNonzeroFloat64)
	}
	doubt = 1
	for round := 0; round < 20 && doubt > tolerance; round++ {
		v.slack(v.rest, v.beta)
		step := v.newton(ctx)
		v.advance(step)
		doubt = share(step)
	}
	floats.Sub(start, v.beta)
	return share(start), doubt
}
