package segment

import (
	"math"
	"slices"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// maxSearchCost is the most work to find a row that spares a segment an index on whole rows.
const maxSearchCost = 300

// A Writer adds rows to a table, in new segments. Several may work side by side.
type Writer struct {
	table    *Table
	expected int
	written  []*segment

	// Of the segment under way, if there is one.
	file    *fileWriter
	segment *proto.Segment
	runs    [][]int64 // For each key, and then for whole rows.

	encoder encoder
	words   words
	block   []byte
	spare   []int64
}

// NewWriter returns a Writer that is sized for about so many rows.
func (t *Table) NewWriter(expected int64) *Writer {
	return &Writer{table: t, expected: int(min(expected, MaxRows)), runs: make([][]int64, len(t.Keys)+1), encoder: encoder{codes: map[string]int64{}}}
}

// WriterBytes returns the most memory that one of the table's Writers needs.
func (t *Table) WriterBytes() int64 { return int64(len(t.Keys)+2) * MaxRows * wordBytes }

// Append writes rows, at most [MaxRows], given a vector for each stored column.
func (w *Writer) Append(vectors []table.Vector, rows int) (err error) {
	if w.file != nil && int(w.file.Blocks)*pageRows+rows > MaxRows {
		err = w.finish()
	}
	if err == nil && w.file == nil && rows > 0 {
		w.segment = &proto.Segment{Lows: slices.Repeat([]int64{math.MaxInt64}, len(vectors)), Highs: slices.Repeat([]int64{math.MinInt64}, len(vectors))}
		w.file, err = w.table.folder.create(w.expected)
	}
	if err != nil || rows == 0 {
		return err
	}
	s, first := w.segment, int(w.file.Blocks)*pageRows
	w.words.load(vectors, rows)
	for c, column := range w.words.columns {
		lo, hi := kernel.Range(column)
		s.Lows[c], s.Highs[c] = min(s.Lows[c], lo), max(s.Highs[c], hi)
	}
	for k := range w.runs {
		if w.runs[k] == nil {
			w.runs[k] = memory.Make[int64](w.expected)[:0]
		}
		hashes := w.words.hash(w.table.key(k))
		for from := 0; from < rows; from += pageRows {
			w.runs[k] = appendRuns(w.runs[k], hashes[from:min(rows, from+pageRows)], first+from)
		}
	}
	for from := 0; from < rows; from += pageRows {
		w.block = w.file.add(w.encoder.appendPage(w.block, vectors, from, min(rows, from+pageRows)))
	}
	s.Rows += int64(rows)
	return nil
}

// finish writes the indexes of the segment under way.
func (w *Writer) finish() error {
	s, least := w.segment, math.Inf(1)
	s.Pages = w.file.Blocks
	for k, runs := range w.runs {
		if w.runs[k] = runs[:0]; k == len(w.table.Keys) && least <= maxSearchCost {
			break
		}
		sorted, other := sortByHash(runs, w.spare)
		if cost := searchCost(sorted); cost < least {
			s.Finder, least = uint32(k), cost
		}
		s.Indexes = append(s.Indexes, w.file.addList(sorted))
		w.spare = sorted
		w.runs[k] = other[:0]
	}
	file, err := w.table.folder.finish(w.file)
	s.File, w.file, w.written = file.BlockFile, nil, append(w.written, &segment{s, file})
	return err
}

// Close puts the rows in the table. A Writer that is dropped leaves it as it was.
func (w *Writer) Close() error {
	if w.file != nil {
		if err := w.finish(); err != nil {
			return err
		}
	}
	w.table.add(w.written)
	return nil
}
