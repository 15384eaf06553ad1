package subset

import (
	"context"
	"slices"
)

func (s *search) stepwise(ctx context.Context) (Choice, error) {
	var model []int // In the order of the factors' triangles.
	if s.Method == Backward {
		for t := range s.Terms {
			model = append(model, t)
		}
	}
	for choice := s.score(model); ; {
		var next []int
		for t := range s.Terms {
			if tried := s.step(model, t); tried != nil {
				if scored := s.score(tried); s.beats(scored, choice) {
					choice, next = scored, tried
				}
			}
			if err := s.stop(ctx); err != nil {
				return Choice{}, err
			}
		}
		if next == nil {
			return choice, nil
		}
		model = next
		s.favour(s.all, model)
		for _, f := range s.training {
			s.favour(f, model)
		}
	}
}

// step returns the model with a term added or dropped, or nil if it may not be.
func (s *search) step(model []int, term int) []int {
	at := slices.Index(model, term)
	if s.Method == Forward && at < 0 && !slices.ContainsFunc(s.margins[term], func(m int) bool { return !slices.Contains(model, m) }) {
		return append(slices.Clip(model), term)
	} else if s.Method == Backward && at >= 0 && !slices.ContainsFunc(model, func(t int) bool { return slices.Contains(s.margins[t], term) }) {
		return slices.Delete(slices.Clone(model), at, at+1)
	}
	return nil
}

// favour makes a factor triangular in a model's terms, so that its neighbours are cheap to arrange.
func (s *search) favour(f *factor, model []int) {
	order := slices.Clone(model)
	for t := range s.Terms {
		if !slices.Contains(model, t) {
			order = append(order, t)
		}
	}
	g := s.arrange(f, order)
	for _, b := range g.blocks {
		f.blocks[1+b.term] = b
	}
	f.label = g.label
}
