package factorise

import (
	"context"
	"errors"
	"io"

	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/table"
)

// A StaleError says which source gave [table.ErrStale].
type StaleError struct{ Source uint32 }

func (StaleError) Error() string { return table.ErrStale.Error() }

// Read loads each batch of a split into a program, and calls visit with its rows
// and the further share of the split that they are, until that returns an error
// or io.EOF. place is that of the source in the plan.
func Read(ctx context.Context, source table.Source, place uint32, split table.Split, program *query.Program, visit func(rows int, share float64) error) (err error) {
	reader, err := source.Read(split, program.Requests())
	if err != nil {
		return err
	}
	defer func() {
		if closed := reader.Close(); closed != nil || errors.Is(err, io.EOF) {
			err = closed
		} else if errors.Is(err, table.ErrStale) {
			err = StaleError{place}
		}
	}()
	for viewer, done := table.NewViewer(program.Requests()), 0.0; ctx.Err() == nil; done = reader.Progress() {
		batch, err := reader.Next()
		if err != nil {
			return err
		}
		rows := int(batch.NumRows())
		viewer.View(batch)
		program.Load(viewer.Vectors, rows)
		if err := visit(rows, reader.Progress()-done); err != nil {
			return err
		}
	}
	return ctx.Err()
}
