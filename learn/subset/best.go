package subset

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// A tree is a search by branch and bound. A node is a model and the terms that may
// yet join it, and no model below it can fit better than all of those together.
type tree struct {
	*search
	model []int
	// leaders holds the best model so far of each rank, scored by its residual sum of squares.
	leaders []Choice
	// record is the least BIC or AIC so far.
	record float64
	losses []float64
}

// best is exact for BIC and AIC. Held-out error has no useful bound, so CV chooses
// among the models that have the least residual sum of squares for their rank.
func (s *search) best(ctx context.Context) (Choice, error) {
	t := &tree{search: s, record: math.Inf(1), losses: make([]float64, len(s.Terms))}
	root := s.all.arrange(s.all.blocks, &s.work)
	t.leaders = slices.Repeat([]Choice{{Score: math.Inf(1)}}, root.whole().rank+1)
	t.enter(root.take())
	if err := t.visit(ctx, root); err != nil {
		return Choice{}, err
	}
	choice := s.score(nil)
	for _, leader := range t.leaders {
		if leader.Terms != nil {
			if scored := s.score(leader.Terms); s.beats(scored, choice) {
				choice = scored
			}
		}
		if err := s.stop(ctx); err != nil {
			return Choice{}, err
		}
	}
	return choice, nil
}

// tie is the ratio within which two sums of squares are the same.
const tie = 1 + 1e-12

// enter notes the present model.
func (t *tree) enter(f fit) {
	t.record = min(t.record, t.information(f))
	leader, squares := &t.leaders[min(f.rank, len(t.leaders)-1)], max(f.squares, t.perfect)
	if squares > leader.Score*tie {
		return
	}
	if entry := (Choice{slices.Sorted(slices.Values(t.model)), squares}); squares*tie < leader.Score || simpler(entry, *leader) {
		*leader = entry
	}
}

// promising reports whether a model within the whole, and of more than some rank,
// could win. Bounds, which may be nil, are those of the whole's losses.
func (t *tree) promising(above int, whole fit, bounds []float64) bool {
	for rank := above + 1; rank <= min(whole.rank, len(t.leaders)-1); rank++ {
		least, leader := fit{whole.squares, rank}, t.leaders[rank].Score
		if bounds != nil {
			least.squares += bounds[whole.rank-rank]
		}
		cheap := t.Criterion == CV || t.information(least) <= t.record+t.slack(t.record)
		if cheap && least.squares <= leader*tie {
			return true
		} else if leader <= t.perfect || !cheap && bounds == nil {
			break // Nothing larger can do better.
		}
	}
	return false
}

// visit tries each of the free terms as the next, without those before it. The
// terms that matter most go first, so that the later branches, which lack them, are cut.
func (t *tree) visit(ctx context.Context, f *factor) error {
	if !t.promising(f.rank, f.whole(), f.losses(t.losses, &t.work)) {
		return nil
	}
	free := slices.Clone(f.blocks)
	for _, b := range free {
		for _, m := range t.margins[b.term] {
			t.losses[m] = max(t.losses[m], t.losses[b.term])
		}
	}
	slices.SortFunc(free, func(a, b block) int {
		return cmp.Or(cmp.Compare(t.losses[b.term], t.losses[a.term]), len(t.margins[a.term])-len(t.margins[b.term]), a.term-b.term)
	})
	for len(free) > 0 {
		if err := t.stop(ctx); err != nil {
			return err
		}
		term, child := free[0].term, f.arrange(free, &t.work)
		whole := child.whole()
		if !t.promising(f.rank, whole, nil) {
			break
		}
		t.model = append(t.model, term)
		t.enter(child.take())
		others := len(free) - 1
		free = slices.DeleteFunc(free[1:], func(b block) bool { return slices.Contains(t.margins[b.term], term) })
		// An aliased term is of use only as another's margin.
		if (child.rank > f.rank || len(free) < others) && t.promising(child.rank, whole, nil) {
			if err := t.visit(ctx, child); err != nil {
				return err
			}
		}
		t.model = t.model[:len(t.model)-1]
	}
	return nil
}
