// Package segment keeps tables in a folder, so that a few rows can be found,
// added or deleted at a cost that does not follow the size of the rest.
//
// Rows lie in segments, files that never change once written, each with its own
// indexes. A deleted row stays where it is, and a grave lists it. Small segments
// and graves are merged as they add up. A manifest names the files, and a change
// takes effect when a new manifest is renamed over it.
package segment

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// MaxRows is the most rows in a segment, whose indexes are sorted in memory.
const (
	placeBits = 23
	MaxRows   = 1 << placeBits
)

// A Row is the number of a segment's file, a page of it, and a slot of that page.
// Every list of them is ascending.
type Row int64

func (r Row) file() uint64 { return uint64(r >> placeBits) }
func (r Row) page() int    { return int(r & (MaxRows - 1) >> pageBits) }
func (r Row) slot() int    { return int(r & (pageRows - 1)) }

type segment struct {
	*proto.Segment
	file *file
}

func (s *segment) row(place int) Row { return Row(s.File.Number)<<placeBits | Row(place) }
func (s *segment) live() int64       { return s.Rows - s.Dead }

// A Table is a stored table, and the change to it that is not yet committed. Its
// rows are those from before that change and from after it, together: see
// [Table.Before] and [Table.After].
type Table struct {
	// Its Segments are brought up to date by a commit.
	*proto.StoredTable
	folder *Folder

	mu       sync.Mutex // Guards segments among Writers.
	segments []*segment
	deleted  []Row
}

// Column describes stored column c. Its type may be changed from Null to any,
// and from Int to BigInt or, if [Table.FitsFloat], to Float.
func (t *Table) Column(c int) *proto.Column { return t.Source.Columns[t.Columns[c]] }

// FitsFloat reports whether floats can hold every value of an Int column.
func (t *Table) FitsFloat(c int) bool {
	return !slices.ContainsFunc(t.segments, func(s *segment) bool { return s.Lows[c] < -1<<53 || s.Highs[c] > 1<<53 })
}

func (t *Table) add(segments []*segment) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.segments = append(t.segments, segments...)
	slices.SortFunc(t.segments, func(a, b *segment) int { return cmp.Compare(a.File.Number, b.File.Number) })
}

// segmentOf returns the segment that holds a row, or nil if it has been merged away.
func (t *Table) segmentOf(row Row) *segment {
	if at, found := slices.BinarySearchFunc(t.segments, row.file(), func(s *segment, n uint64) int { return cmp.Compare(s.File.Number, n) }); found {
		return t.segments[at]
	}
	return nil
}

// Len returns the number of rows after the change.
func (t *Table) Len() int64 {
	rows := -int64(len(t.deleted))
	for _, s := range t.segments {
		rows += s.live()
	}
	return rows
}

// Before returns those of some rows that were there before the change.
func (t *Table) Before(rows []Row) []Row {
	old, _ := slices.BinarySearch(rows, Row(t.folder.first)<<placeBits)
	return rows[:old]
}

// After returns those of some rows that are there after the change.
func (t *Table) After(rows []Row) []Row { return Without(slices.Clone(rows), t.deleted) }

// Without takes some rows out of a list, in place.
func Without(rows, some []Row) []Row {
	return slices.DeleteFunc(rows, func(row Row) bool {
		if len(some) > 0 && some[0] < row {
			at, _ := slices.BinarySearch(some, row)
			some = some[at:]
		}
		return len(some) > 0 && some[0] == row
	})
}

// inserted returns the segments that the change has added.
func (t *Table) inserted() []*segment {
	return slices.DeleteFunc(slices.Clone(t.segments), func(s *segment) bool { return s.File.Number < t.folder.first })
}

// ChangeSize returns how many rows the change inserts, plus how many it deletes.
func (t *Table) ChangeSize() int64 {
	rows := int64(len(t.deleted))
	for _, s := range t.inserted() {
		rows += s.Rows
	}
	return rows
}

// Changed returns the rows that the change inserts or deletes.
func (t *Table) Changed() ([]Row, error) {
	rows := slices.Clone(t.Before(t.deleted))
	for piece, err := range t.pieces(t.inserted(), MaxRows) {
		if rows = append(rows, piece...); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// All yields every row, about so many at a time.
func (t *Table) All(size int) iter.Seq2[[]Row, error] { return t.pieces(t.segments, size) }

func (t *Table) pieces(segments []*segment, size int) iter.Seq2[[]Row, error] {
	return func(yield func([]Row, error) bool) {
		for _, s := range segments {
			r, rows := t.newReader(s), []Row(nil)
			for p := range int(s.Pages) {
				err := r.turn(p)
				if rows = r.appendRun(rows, p*pageRows, r.rows); err == nil && len(rows) < size && p+1 < int(s.Pages) {
					continue
				} else if err == nil {
					rows, err = r.dropDead(rows)
				}
				if !yield(rows, err) || err != nil {
					return
				}
				rows = nil
			}
		}
	}
}

// Load returns some stored columns of some rows, or all columns if that is nil.
func (t *Table) Load(rows []Row, columns []uint32) ([]table.Vector, error) {
	if columns == nil {
		columns = upTo(len(t.Columns))
	}
	vectors := make([]table.Vector, len(columns))
	for i, c := range columns {
		vectors[i].Reset(t.Column(int(c)).Type, len(rows))
		vectors[i].Strings = vectors[i].Strings.Reuse()
	}
	var r *reader
	for from, to := 0, 0; from < len(rows); from = to {
		for to < len(rows) && rows[to]>>pageBits == rows[from]>>pageBits {
			to++
		}
		if r == nil || r.File.Number != rows[from].file() {
			r = t.newReader(t.segmentOf(rows[from]))
		}
		if err := r.turn(rows[from].page()); err != nil {
			return nil, err
		}
		for i, c := range columns {
			r.columns[c].load(&vectors[i], from, rows[from:to])
		}
	}
	return vectors, nil
}

// OnlyInserted reports whether some rows are just those that the change inserts.
func (t *Table) OnlyInserted(rows []Row) bool {
	return len(t.Before(rows)) == 0 && int64(len(rows)) == t.ChangeSize()-int64(len(t.deleted))
}
