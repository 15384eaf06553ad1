package maintain

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/cofactor/cofactor/table/segment"
)

// A footprint is some rows of each table. Once it is closed, every joined row that
// it makes is one that the whole tables make, before the change and after it; and
// it makes all those that the rows it was spread from have a part in.
type footprint struct {
	*state
	rows [][]segment.Row
	// Past so many rows of one table, it gives up with [segment.ErrTooMany].
	limit int64
}

func (s *state) newFootprint(limit int64) *footprint {
	return &footprint{s, make([][]segment.Row, len(s.tables)), limit}
}

// cover yields footprints whose joins are, between them, the whole join: that of
// each piece of a table in which it is linear, or else one of all the rows.
func (s *state) cover(ctx context.Context) iter.Seq2[*footprint, error] {
	return func(yield func(*footprint, error) bool) {
		place := s.shape.divisible(func(place int) int64 { return s.tables[place].Len() })
		if place < 0 {
			f, errs := s.newFootprint(math.MaxInt64), make([]error, len(s.tables))
			for place := range s.tables {
				f.rows[place], errs[place] = f.whole(place)
			}
			yield(f, cmp.Or(errs...))
			return
		}
		for piece, err := range s.tables[place].All(pieceRows) {
			f := s.newFootprint(math.MaxInt64)
			if !yield(f, cmp.Or(err, f.spread(ctx, place, piece), f.close(ctx))) {
				return
			}
		}
	}
}

// spread adds some rows of a table, and follows the route from each of its occurrences.
func (f *footprint) spread(ctx context.Context, place int, seeds []segment.Row) (err error) {
	for start, o := range f.shape.occurrences {
		if o.table != place || len(seeds) == 0 {
			continue
		}
		reached := map[int][]segment.Row{start: seeds}
		f.add(place, seeds)
		for _, step := range o.route {
			if reached[step.to], err = f.follow(ctx, step, reached[step.from]); err != nil {
				return err
			}
			f.add(f.shape.occurrences[step.to].table, reached[step.to])
		}
	}
	return nil
}

// close follows the shape's rules until they add nothing. A rule starts from every
// row of its table, since all of a table's occurrences are given the same rows.
func (f *footprint) close(ctx context.Context) error {
	done := make([][]segment.Row, len(f.shape.rules)) // The rows that each has been followed from.
	for first, more := true, true; more; first = false {
		more = false
		for i, rule := range f.shape.rules {
			from, to := f.shape.occurrences[rule.from].table, f.shape.occurrences[rule.to].table
			fresh := segment.Without(slices.Clone(f.rows[from]), done[i])
			if whole := rule.key == nil; whole && !first || !whole && len(fresh) == 0 {
				continue
			}
			found, err := f.follow(ctx, rule, fresh)
			if err != nil {
				return err
			}
			done[i], more = f.rows[from], true
			if f.add(to, found); int64(len(f.rows[to])) > f.limit {
				return segment.ErrTooMany
			}
		}
	}
	return nil
}

func (f *footprint) add(place int, rows []segment.Row) { f.rows[place] = merged(f.rows[place], rows) }

// merged returns the rows that are in a or b, neither of which it changes.
func merged(a, b []segment.Row) []segment.Row {
	if len(a) == 0 {
		return b
	}
	both := slices.Concat(a, segment.Without(slices.Clone(b), a))
	if len(both) > len(a) {
		slices.Sort(both)
	}
	return both
}

// follow returns the rows that a step leads to from some others.
func (f *footprint) follow(ctx context.Context, s step, rows []segment.Row) (found []segment.Row, err error) {
	place := f.shape.occurrences[s.to].table
	from, to := f.tables[f.shape.occurrences[s.from].table], f.tables[place]
	key := to.Index(s.key)
	if key < 0 {
		return f.whole(place)
	}
	for piece := range inPieces(rows) {
		values, err := from.Load(piece, from.Places(s.columns))
		if err != nil {
			return nil, err
		}
		more, err := to.Find(ctx, key, values, s.grouping, f.limit)
		if err != nil {
			return nil, err
		} else if found = merged(found, more); int64(len(found)) > f.limit {
			return nil, segment.ErrTooMany
		}
	}
	return found, nil
}

func (f *footprint) whole(place int) (rows []segment.Row, err error) {
	if f.tables[place].Len() > f.limit {
		return nil, segment.ErrTooMany
	}
	for piece, err := range f.tables[place].All(segment.MaxRows) {
		if rows = append(rows, piece...); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
