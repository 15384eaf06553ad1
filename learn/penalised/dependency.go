package penalised

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Dependency is a category whose level fixes that of another, as a city does its country.
type Dependency struct{ Determinant, Dependent string }

// A reduction takes dependent categories out of a ridge problem. Their columns
// are XR, where X holds the others, so a fit depends only on γ = β + Rθ, with θ
// their coefficients. Given γ, the least ‖β‖² + ‖θ‖² is γᵀ(I + RRᵀ)⁻¹γ, at
// θ = (I + RᵀR)⁻¹Rᵀγ. That leaves a problem in γ alone.
type reduction struct {
	// terms lists each determinant with its dependent.
	terms [][2]int
	// kept and dropped are the columns of β and of θ.
	kept, dropped []int
	links         []link     // R, by rows.
	normal        *equations // I + RᵀR.
}

// A link is an entry of R, at a place in kept and a place in dropped.
type link struct {
	from, to int
	weight   float64
}

// reduce finds the dependencies, and returns nil if there are none. Every level must have a column.
func (s *System) reduce() *reduction {
	byTerm := map[int][]int{}
	var categories []int
	for j, a := range s.Columns {
		if a.Indicator && s.units[j] != 0 {
			if byTerm[a.Term] = append(byTerm[a.Term], j); len(byTerm[a.Term]) == 1 {
				categories = append(categories, a.Term)
			}
		}
	}
	// Dependencies are transitive, so the finest category can take all that follow from it.
	slices.SortStableFunc(categories, func(a, b int) int { return len(byTerm[b]) - len(byTerm[a]) })
	r, dependent, images := &reduction{}, map[int]bool{}, map[int][]int{}
	for k, fine := range categories {
		for _, coarse := range categories[k+1:] {
			if dependent[fine] || dependent[coarse] {
				continue
			}
			if image := s.image(byTerm[fine], coarse); image != nil {
				r.terms, dependent[coarse] = append(r.terms, [2]int{fine, coarse}), true
				for i, j := range byTerm[fine] {
					images[j] = append(images[j], image[i])
				}
			}
		}
	}
	if r.terms == nil {
		return nil
	}
	places := make([]int, len(s.Columns))
	for j, a := range s.Columns {
		if s.units[j] != 0 && dependent[a.Term] {
			places[j], r.dropped = len(r.dropped), append(r.dropped, j)
		} else if s.units[j] != 0 {
			r.kept = append(r.kept, j)
		}
	}
	squares, products := make([]float64, len(r.dropped)), map[[2]int]float64{}
	var order [][2]int // A map's own order would change the rounding from run to run.
	for from, i := range r.kept {
		first := len(r.links)
		for _, j := range images[i] {
			l := link{from, places[j], s.units[j] / s.units[i]}
			squares[l.to] += l.weight * l.weight
			for _, other := range r.links[first:] {
				at := [2]int{other.to, l.to}
				if products[at] == 0 {
					order = append(order, at)
				}
				products[at] += l.weight * other.weight
			}
			r.links = append(r.links, l)
		}
	}
	r.normal = newEquations(newMatrix(squares, make([]float64, len(squares)), func(yield func([2]int, float64) bool) {
		for _, at := range order {
			if !yield(at, products[at]) {
				return
			}
		}
	}), 1)
	return r
}

// image returns, for each of some columns, the one column of a term that shares
// rows with it, or nil if any has not just one.
func (s *System) image(columns []int, term int) (image []int) {
	for _, i := range columns {
		only := -1
		places, _ := s.gram.row(i)
		for _, j := range places {
			if s.Columns[j].Term != term {
				continue
			} else if only >= 0 && only != int(j) {
				return nil
			}
			only = int(j)
		}
		if image = append(image, only); only < 0 {
			return nil
		}
	}
	return image
}

// divide shares γ between β and θ at the least penalty.
func (r *reduction) divide(ctx context.Context, gamma []float64) (beta, theta []float64) {
	beta, theta = slices.Clone(gamma), make([]float64, len(r.dropped))
	for _, l := range r.links {
		theta[l.to] += l.weight * gamma[l.from]
	}
	theta = r.normal.solve(ctx, theta, 1e-15, 0)
	for _, l := range r.links {
		beta[l.from] -= l.weight * theta[l.to]
	}
	return beta, theta
}

// solve puts in step the solution of the whole ridge problem, given the
// equations and the right side of the kept columns.
func (r *reduction) solve(ctx context.Context, step []float64, e *equations, right []float64) {
	beta, theta := r.divide(ctx, e.iterate(ctx, right, forcing, 0, func(dst, gamma []float64) {
		beta, _ := r.divide(ctx, gamma)
		floats.AddScaled(dst, e.ridge, beta)
	}))
	scatter(step, r.kept, beta)
	scatter(step, r.dropped, theta)
}
