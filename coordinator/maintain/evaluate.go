package maintain

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/cofactor/cofactor/coordinator"
	"github.com/cofactor/cofactor/internal/parallel"
	"github.com/cofactor/cofactor/partition"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/ring"
	"github.com/cofactor/cofactor/table"
	"github.com/cofactor/cofactor/table/inline"
	"github.com/cofactor/cofactor/table/segment"
)

// pieceRows is how many rows of a table that can be divided are summed at a time. Tests lower it.
var pieceRows = 1 << 20

// inPieces allows for the pieces that a table yields, which may run a little over.
func inPieces(rows []segment.Row) iter.Seq[[]segment.Row] {
	return slices.Chunk(rows, pieceRows+pieceRows/8)
}

// adjust brings the sums up to date with the staged changes, given the files inserted into each table.
func (s *state) adjust(ctx context.Context, files map[int][]string) error {
	var rows, changed int64
	for _, t := range s.tables {
		rows, changed = rows+t.Len(), changed+t.ChangeSize()
	}
	// A footprint may be summed twice, so past this share all the rows cost less.
	f := s.newFootprint(max(int64(pieceRows), rows/3))
	if changed > f.limit {
		return segment.ErrTooMany
	}
	for place, t := range s.tables {
		seeds, err := t.Changed()
		if err == nil {
			err = f.spread(ctx, place, seeds)
		}
		if err != nil {
			return err
		}
	}
	if err := f.close(ctx); err != nil {
		return err
	}
	var sides [2]*ring.Cofactor
	err := parallel.Do(ctx, 2, 2, func(ctx context.Context, i int) (err error) {
		side, names := make([][]segment.Row, len(s.tables)), map[int]string{}
		for place, t := range s.tables {
			if side[place] = t.Before(f.rows[place]); i == 0 {
				continue
			}
			// Where the rows are just those of a file, a message can name it.
			if side[place] = t.After(f.rows[place]); len(files[place]) == 1 && t.OnlyInserted(side[place]) && len(side[place]) <= pieceRows {
				names[place] = files[place][0]
			}
		}
		sides[i], err = s.sum(ctx, side, names)
		return err
	})
	if err != nil {
		return err
	}
	return s.sums.replace(sides[0], sides[1])
}

// resum makes the sums from all the rows.
func (s *state) resum(ctx context.Context) error {
	total := s.zero()
	for f, err := range s.cover(ctx) {
		if err != nil {
			return err
		}
		for place, t := range s.tables {
			f.rows[place] = t.After(f.rows[place])
		}
		part, err := s.sum(ctx, f.rows, nil)
		if err != nil {
			return err
		}
		total = union(total, part)
	}
	s.sums = newSums(total, s.shape)
	return nil
}

func (s *state) zero() *ring.Cofactor { return ring.Zero(make([]float64, s.shape.numbers)) }

// sum returns the cofactor of the job over some rows of each table. names may say
// what to call a table's rows in a message.
func (s *state) sum(ctx context.Context, rows [][]segment.Row, names map[int]string) (*ring.Cofactor, error) {
	total := s.zero()
	if slices.ContainsFunc(s.shape.required, func(place int) bool { return len(rows[place]) == 0 }) {
		return total, nil
	}
	divided := s.shape.divisible(func(place int) int64 { return int64(len(rows[place])) })
	pieces, gathered := [][]segment.Row{nil}, make([]*proto.Source, len(rows))
	if divided >= 0 {
		pieces = slices.Collect(inPieces(rows[divided]))
	}
	for _, piece := range pieces {
		err := parallel.Do(ctx, len(rows), s.threads(), func(_ context.Context, place int) (err error) {
			if place == divided {
				gathered[place], err = gather(s.tables[place], piece, names[place])
			} else if gathered[place] == nil {
				gathered[place], err = gather(s.tables[place], rows[place], names[place])
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		part, err := coordinator.Sum(ctx, s.job(gathered))
		if err != nil {
			return nil, err
		}
		total = union(total, s.shape.own(part))
	}
	return total, nil
}

// gather returns some of a table's rows as an inline table.
func gather(t *segment.Table, rows []segment.Row, name string) (*proto.Source, error) {
	if name == "" {
		name = t.Name + " (of the rows that the change touches)"
	}
	d, columns := inline.New(name, t.Source.Columns), make([]*table.Vector, len(t.Source.Columns))
	for _, c := range t.Columns {
		d.Values[c].Words = make([]int64, 0, len(rows))
	}
	for batch := range slices.Chunk(rows, table.BatchRows(len(t.Columns))) {
		vectors, err := t.Load(batch, nil)
		if err != nil {
			return nil, err
		}
		for c, place := range t.Columns {
			columns[place] = &vectors[c]
		}
		inline.Append(d, columns, len(batch))
	}
	return d, nil
}

// inlined is a catalog of inline tables.
type inlined map[string]*proto.Source

func (c inlined) Names() []string                         { return slices.Sorted(maps.Keys(c)) }
func (c inlined) Find(name string) (*proto.Source, error) { return c[name], nil }

// job returns the state's job over some rows of each table, or over none if that is nil.
func (s *state) job(rows []*proto.Source) coordinator.Job {
	tables := inlined{}
	for place, t := range s.tables {
		if tables[t.Name] = inline.New(t.Name, t.Source.Columns); rows != nil {
			tables[t.Name] = rows[place]
		}
	}
	job := coordinator.Job{
		Formula: s.Formula, From: s.From, Where: s.Where, NA: s.Na, Catalog: tables, Precise: true, Partition: partition.Split,
		Threads: s.settings.Threads, Memory: s.settings.Memory, Options: s.settings.Options,
	}
	job.Weights = s.Weights
	return job
}
