package absorb

import (
	"context"

	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/parallel"
	"github.com/cofactor/cofactor/learn/design"
	"github.com/cofactor/cofactor/ring"
)

// A projection is the least-squares fit of each column to the effects. It is a [linear.Projection].
type projection struct {
	*numbering
	shares   kernel.Rows[float64] // A row for each level.
	products kernel.Rows[dd.Float]
	scales   []float64
}

func (p *projection) Product(i, j int) dd.Float { return p.products.Row(i)[j] }
func (p *projection) Scale(j int) float64       { return p.scales[j] }

// Parameters counts as fixest does, which looks for no redundancy but one level of each effect after the first.
func (p *projection) Parameters() int { return p.total - (len(p.spans) - 1) }

// The squared error of a column's fit is brought under this share of its sum of squares. In doubles,
// that is ten digits. In double-double, it is enough to tell that the effects determine a column.
const (
	roundedGoal = 1e-21
	preciseGoal = 1e-34
	maxRounds   = 12
)

// project solves in doubles. If T is double-double, it then solves for the error, as found in T, until none is left.
func project[T kernel.Real](ctx context.Context, c *ring.Cofactor, levels *numbering, columns []design.Column, threads int) (*projection, error) {
	g, err := newGraph[T](ctx, c, levels, threads)
	if err != nil {
		return nil, err
	}
	sums, squares, err := levelSums[T](ctx, c, levels, columns, threads)
	if err != nil {
		return nil, err
	}
	s, goal := newSweeper(g, len(columns), threads), roundedGoal
	rounded, ok := any(s).(*sweeper[float64])
	if !ok {
		g, err := newGraph[float64](ctx, c, levels, threads)
		if err != nil {
			return nil, err
		}
		rounded, goal = newSweeper(g, len(columns), threads), preciseGoal
	}
	solver := &solver{sweeper: rounded, precise: c.Precise, goals: make([]float64, sums.Stride)}
	for j, square := range squares {
		solver.goals[j] = goal * square
	}
	shares, gaps := kernel.NewRows[T](g.total, len(columns)), kernel.NewRows[T](g.total-g.major, len(columns))
	theta := rows(shares, g.minor())
	for round := 0; ; round++ {
		fitted, err := s.sweep(ctx, theta, &sums, &shares)
		if err != nil {
			return nil, err
		}
		copy(gaps.Data, rows(sums, g.minor()).Data)
		if s.addScaled(gaps, fitted, s.minus); round > 0 && !kernel.Precise[T]() {
			break
		}
		step, moved, err := solver.solve(ctx, convert[float64](gaps))
		if err != nil {
			return nil, err
		} else if !moved {
			break
		} else if round == maxRounds {
			return nil, errUnsettled
		}
		kernel.Add(theta.Data, convert[T](step).Data)
	}

	// For shares x of sums b, with gaps r = b - Gx, the product xᵀb + rᵀx errs by only the square of x's error.
	p := &projection{levels, convert[float64](shares), kernel.NewRows[dd.Float](sums.Stride, sums.Stride), make([]float64, len(columns))}
	addProducts(p.products, shares, sums)
	addProducts(p.products, gaps, theta)
	for id := g.major; id < g.total; id++ {
		for j, share := range p.shares.Row(id)[:len(columns)] {
			p.scales[j] += share * rounded.diagonal[id] * share
		}
	}
	return p, nil
}

// levelSums returns the sums of each column, less its pilot, over the rows of each level, and its sum of squares.
func levelSums[T kernel.Real](ctx context.Context, c *ring.Cofactor, levels *numbering, columns []design.Column, threads int) (kernel.Rows[T], []float64, error) {
	sums, squares := kernel.NewRows[T](levels.total, len(columns)), make([]float64, len(columns))
	var numbers []int
	var sparse [][]int32 // The columns of each level of the cofactor.
	for j, a := range columns {
		if !a.Sparse() {
			numbers, squares[j] = append(numbers, j), a.Scale(c)
		} else if a.Index >= 0 {
			if sparse == nil {
				sparse = make([][]int32, len(c.Levels))
			}
			sparse[a.Index] = append(sparse[a.Index], int32(j))
		}
	}
	if sparse != nil {
		add := func(level, other int, x dd.Float) {
			if id := levels.ids[level]; id >= 0 {
				for _, j := range sparse[other] {
					sum := &sums.Row(int(id))[j]
					*sum = kernel.From[T](kernel.Wide(*sum).Add(x))
				}
			}
		}
		for pair, x := range c.Pairs() {
			if add(pair[0], pair[1], x); pair[0] != pair[1] {
				add(pair[1], pair[0], x)
				continue
			}
			for _, j := range sparse[pair[0]] {
				squares[j] += x.Hi
			}
		}
	}
	return sums, squares, parallel.Do(ctx, threads, threads, func(_ context.Context, thread int) error {
		for l := thread * len(c.Levels) / threads; l < (thread+1)*len(c.Levels)/threads; l++ {
			if id := levels.ids[l]; id >= 0 {
				row, own := sums.Row(int(id)), c.Levels[l].Sums
				for _, j := range numbers {
					row[j] = kernel.From[T](own[1+columns[j].Index])
				}
			}
		}
		return nil
	})
}

// addProducts adds aᵀb to total, in stretches so that rounding does not gather.
func addProducts[T kernel.Real](total kernel.Rows[dd.Float], a, b kernel.Rows[T]) {
	recent, ones := kernel.NewRows[T](a.Stride, a.Stride), make([]T, 512)
	kernel.Fill(ones, kernel.From[T](dd.From(1)))
	for from := 0; from < a.Len(); from += len(ones) {
		kernel.Multiply(recent, a.From(from, 0), b.From(from, 0), ones[:min(len(ones), a.Len()-from)], a.Stride, a.Stride)
		kernel.Drain(total.Data, recent.Data)
	}
}

// convert returns m in another precision, or m itself.
func convert[To, From kernel.Real](m kernel.Rows[From]) kernel.Rows[To] {
	if same, ok := any(m).(kernel.Rows[To]); ok {
		return same
	}
	out := kernel.NewRows[To](m.Len(), m.Stride)
	for i, x := range m.Data {
		out.Data[i] = kernel.From[To](kernel.Wide(x))
	}
	return out
}
