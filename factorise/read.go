package factorise

import (
	"context"
	"errors"

	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/table"
)

// A StaleError says which source gave [table.ErrStale].
type StaleError struct{ Source uint32 }

func (StaleError) Error() string { return table.ErrStale.Error() }

// Read loads each batch of a split into a program, and calls visit with its rows
// and the further share of the split that they are, until that returns an error
// or io.EOF. place is that of the source in the plan.
func Read(ctx context.Context, source table.Source, place uint32, split table.Split, program *query.Program, visit func(rows int, share float64) error) error {
	err := table.Each(ctx, source, split, program.Requests(), func(vectors []table.Vector, rows int, share float64) error {
		program.Load(vectors, rows)
		return visit(rows, share)
	})
	if errors.Is(err, table.ErrStale) {
		return StaleError{place}
	}
	return err
}
