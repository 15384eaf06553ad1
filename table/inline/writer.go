package inline

import (
	"cmp"
	"context"
	"iter"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// A Writer is called with each run of rows in turn, as a table whose columns have no names.
type Writer func(run *proto.Source) error

// NewSink starts a run.
func (w Writer) NewSink() table.Sink { return &sink{emit: w} }

// Close does nothing.
func (w Writer) Close() error { return nil }

type sink struct {
	emit Writer
	run  *proto.Source
}

func (s *sink) Add(vectors []*table.Vector, rows int) error {
	if s.run == nil {
		var columns []*proto.Column
		for _, v := range vectors {
			columns = append(columns, &proto.Column{Type: v.Type})
		}
		s.run = New("", columns)
	}
	Append(s.run, vectors, rows)
	return nil
}

func (s *sink) Flush() error {
	run := s.run
	if s.run = nil; run == nil {
		return nil
	}
	return s.emit(run)
}

// Extend returns a table, which may be nil, with the rows of another added.
func Extend(d, more *proto.Source) *proto.Source {
	if d == nil {
		return more
	}
	for vectors, rows := range batches(more) {
		Append(d, vectors, rows)
	}
	return d
}

// batches yields the rows of a table, which may be nil, a few at a time.
func batches(d *proto.Source) iter.Seq2[[]*table.Vector, int] {
	return func(yield func([]*table.Vector, int) bool) {
		vectors := make([]*table.Vector, len(d.GetColumns()))
		for c := range vectors {
			vectors[c] = &table.Vector{}
		}
		for from, step := 0, table.BatchRows(len(vectors)); from < int(d.GetRows()); from += step {
			rows := min(step, int(d.Rows)-from)
			for c, v := range vectors {
				Load(v, d, c, d.Columns[c].Type, from, from+rows)
			}
			if !yield(vectors, rows) {
				return
			}
		}
	}
}

// Copy gives a writer the rows of a table, which may be nil.
func Copy(ctx context.Context, to table.Writer, d *proto.Source) (err error) {
	sink, held := to.NewSink(), 0
	for vectors, rows := range batches(d) {
		if err, held = sink.Add(vectors, rows), held+rows; err == nil && held >= table.RunRows {
			err, held = sink.Flush(), 0
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return sink.Flush()
}
