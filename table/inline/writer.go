package inline

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// MaxBytes bounds what a [Writer] takes, so that it fits in a message. A value
// counts eight bytes, and any text that it has.
const MaxBytes = 1 << 29

// ErrFull means that a Writer was given more than that.
var ErrFull = fmt.Errorf("the rows come to over %d MiB, at 8 bytes a value and its text, which is the most that a cluster sends back; "+
	"keep fewer columns, take the rows in parts with --where, or run without --coordinator", MaxBytes>>20)

// A Writer adds rows to a Table. If that is nil, the first rows start one whose columns have no names.
type Writer struct {
	Table *proto.Source
	size  atomic.Int64
}

// NewSink starts a run.
func (w *Writer) NewSink() table.Sink { return &sink{Writer: w} }

// Close does nothing.
func (w *Writer) Close() error { return nil }

type sink struct {
	*Writer
	run *proto.Source
}

func (s *sink) Add(vectors []*table.Vector, rows int) error {
	if s.run == nil {
		var columns []*proto.Column
		for _, v := range vectors {
			columns = append(columns, &proto.Column{Type: v.Type})
		}
		s.run = New("", columns)
	}
	before := weigh(s.run)
	if Append(s.run, vectors, rows); s.size.Add(weigh(s.run)-before) > MaxBytes {
		return ErrFull
	}
	return nil
}

func weigh(d *proto.Source) int64 {
	size := d.Size
	for _, values := range d.Values {
		size += int64(len(values.Text))
	}
	return size
}

func (s *sink) Flush() error {
	run := s.run
	if s.run = nil; s.Table == nil {
		s.Table = run
		return nil
	}
	return batches(run, func(vectors []*table.Vector, rows int) error {
		Append(s.Table, vectors, rows)
		return nil
	})
}

// batches calls visit with the rows of a table, which may be nil, a few at a time.
func batches(d *proto.Source, visit func(vectors []*table.Vector, rows int) error) (err error) {
	vectors := make([]*table.Vector, len(d.GetColumns()))
	for c := range vectors {
		vectors[c] = &table.Vector{}
	}
	for from, step := 0, table.BatchRows(len(vectors)); from < int(d.GetRows()) && err == nil; from += step {
		rows := min(step, int(d.Rows)-from)
		for c, v := range vectors {
			Load(v, d, c, d.Columns[c].Type, from, from+rows)
		}
		err = visit(vectors, rows)
	}
	return err
}

// Copy gives a writer the rows of a table, which may be nil.
func Copy(ctx context.Context, to table.Writer, d *proto.Source) error {
	sink, held := to.NewSink(), 0
	err := batches(d, func(vectors []*table.Vector, rows int) error {
		if err := sink.Add(vectors, rows); err != nil {
			return err
		} else if held += rows; held < table.RunRows {
			return ctx.Err()
		}
		held = 0
		return sink.Flush()
	})
	if err != nil {
		return err
	}
	return sink.Flush()
}
