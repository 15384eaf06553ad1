package segment

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
)

// growth is how many times larger than all the later ones a file must be to stay
// out of their merge. The files are then logarithmic in number, as are the times
// that a row is rewritten.
const growth = 2

// minMerge is the fewest small segments that are worth rewriting as one.
const minMerge = 4

// settle makes the change part of the table's description, and merges what it makes due.
func (t *Table) settle(ctx context.Context) error {
	if err := t.bury(); err != nil {
		return err
	} else if err := t.merge(ctx); err != nil {
		return err
	}
	t.Segments = nil
	for _, s := range t.segments {
		t.Segments = append(t.Segments, s.Segment)
	}
	if !slices.ContainsFunc(t.segments, func(s *segment) bool { return s.Dead > 0 }) {
		t.Graves = nil
	}
	return nil
}

// bury writes a grave for the deleted rows, which takes in the graves that are not much larger.
func (t *Table) bury() error {
	if len(t.deleted) == 0 {
		return nil
	}
	for _, row := range t.deleted {
		t.segmentOf(row).Dead++
	}
	dead := memory.Cast[int64](t.deleted)
	for last := len(t.Graves) - 1; last >= 0 && t.Graves[last].Rows.Words <= growth*int64(len(dead)); last-- {
		c, err := newCursor(t.folder.file(t.Graves[last].File), t.Graves[last].Rows)
		if err == nil {
			dead, err = c.between(dead, 0, math.MaxInt64)
		}
		if err != nil {
			return err
		}
		t.Graves = t.Graves[:last]
	}
	dead = slices.DeleteFunc(dead, func(row int64) bool { return t.segmentOf(Row(row)) == nil })
	slices.Sort(dead)
	w, err := t.folder.create(len(dead))
	if err != nil {
		return err
	}
	t.deleted, t.Graves = nil, append(t.Graves, &proto.Grave{File: w.BlockFile, Rows: w.addList(dead)})
	_, err = t.folder.finish(w)
	return err
}

// merge rewrites as one the segments that are mostly dead, and the small ones at the end.
func (t *Table) merge(ctx context.Context) error {
	tail, rows := len(t.segments), int64(0)
	for ; tail > 0; tail-- {
		next := t.segments[tail-1].live()
		if tail < len(t.segments) && (next > growth*rows || rows+next > MaxRows/2) {
			break
		}
		rows += next
	}
	var kept, merged []*segment
	rows = 0
	for i, s := range t.segments {
		if i >= tail && tail+minMerge <= len(t.segments) || s.Dead > s.live() {
			merged, rows = append(merged, s), rows+s.live()
		} else {
			kept = append(kept, s)
		}
	}
	w := t.NewWriter(rows)
	for piece, err := range t.pieces(slices.DeleteFunc(merged, func(s *segment) bool { return s.live() == 0 }), 1<<14) {
		if err != nil {
			return err
		}
		vectors, err := t.Load(piece, nil)
		if err == nil {
			err = w.Append(vectors, len(piece))
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	t.segments = kept
	return w.Close()
}
