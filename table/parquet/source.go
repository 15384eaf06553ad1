// Package parquet reads the flat columns of Parquet files.
//
// Metadata, codecs and the rarer encodings come from libraries. The page loop is
// here, because it decodes a batch at a time straight into reused vectors;
// BenchmarkRead compares it with the page reader of parquet-go.
package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/internal/parallel"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

type source struct {
	*proto.Source
	store  table.Store
	footer func() (*footer, error)
}

type footer struct {
	groups []format.RowGroup
	leaves []leaf // One for each of the source's columns.
	rows   int64
}

// Open returns the table that a description from [Inspect] or a survey describes.
func Open(store table.Store, d *proto.Source) table.Source {
	return source{d, store, sync.OnceValues(func() (*footer, error) { return readFooter(store, d) })}
}

// Inspect completes the description of a file from its footer.
func Inspect(store table.Store, d *proto.Source) (table.Source, error) {
	s := Open(store, d).(source)
	f, err := s.footer()
	if err != nil {
		return nil, err
	}
	d.Rows = f.rows
	for _, l := range f.leaves {
		d.Columns = append(d.Columns, &proto.Column{
			Name: l.name, Type: l.kind, Settled: !l.mayOverflow(), Problem: l.problem, Rounded: l.decimal, Single: l.physical == format.Float,
		})
	}
	return s, nil
}

func (s source) Describe() *proto.Source { return s.Source }

func (s source) Locate(split table.Split, row int64) string {
	first, err := s.First(split)
	if err != nil {
		return s.Path
	}
	return fmt.Sprintf("%s, row %d", s.Path, first+row+1)
}

// First returns the number of rows before a split.
func (s source) First(split table.Split) (int64, error) {
	f, err := s.footer()
	if err != nil {
		return 0, err
	}
	from, _ := f.rangeOf(split)
	return from, nil
}

// rangeOf returns a split's rows. A cut near the edge of a row group moves onto
// it, since both sides of a cut must inflate the pages that it passes through.
func (f *footer) rangeOf(split table.Split) (from, to int64) {
	snap := func(row int64) int64 {
		start := int64(0)
		for i := range f.groups {
			rows, reach := f.groups[i].NumRows, min(f.groups[i].NumRows/8, f.rows/64)
			if row-start <= reach {
				return start
			} else if start += rows; row < start-reach {
				return row
			} else if row <= start {
				break
			}
		}
		return start
	}
	from, to = split.Range(f.rows)
	return snap(from), snap(to)
}

// Survey finds which columns of whole numbers go beyond 64 bits.
func (s source) Survey(ctx context.Context, columns []int, threads int) (*proto.Source, error) {
	d := protobuf.CloneOf(s.Source)
	return d, parallel.Do(ctx, len(columns), threads, func(ctx context.Context, i int) error {
		column := d.Columns[columns[i]]
		if column.Settled {
			return nil
		}
		r, err := s.Read(table.Whole, []table.Request{{Column: columns[i], Type: table.Int}})
		if err != nil {
			return err
		}
		for err == nil {
			if err = ctx.Err(); err == nil {
				_, err = r.Next()
			}
		}
		if column.Settled = true; errors.Is(err, table.ErrStale) {
			column.Type = table.BigInt
		} else if !errors.Is(err, io.EOF) {
			return errors.Join(err, r.Close())
		}
		return r.Close()
	})
}

// damaged reports err, or a decoder's panic, as damage to the file. It must be deferred.
func damaged(path string, err *error) {
	if cause := recover(); cause != nil {
		*err = errors.New("its contents do not match its metadata")
	}
	if *err != nil && !errors.Is(*err, table.ErrStale) && !errors.Is(*err, io.EOF) {
		*err = fmt.Errorf("%s cannot be read as Parquet: %w", path, *err)
	}
}

func readFooter(store table.Store, d *proto.Source) (f *footer, err error) {
	file, err := store(d)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	defer damaged(d.Path, &err)
	var tail [8]byte
	if d.Size >= 12 {
		if err := readAt(file, tail[:], d.Size-8); err != nil {
			return nil, err
		}
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[4:]) == "PARE" {
		return nil, errors.New("it is encrypted")
	} else if string(tail[4:]) != "PAR1" || size > d.Size-12 {
		return nil, errors.New("it has no footer, so it is damaged, cut short or in another format")
	}
	encoded := make([]byte, size)
	if err := readAt(file, encoded, d.Size-8-size); err != nil {
		return nil, err
	}
	var meta format.FileMetaData
	if _, err := decodeThrift(encoded, &meta); err != nil {
		return nil, errors.New("its footer is damaged")
	}
	f = &footer{groups: meta.RowGroups, leaves: leaves(meta.Schema)}
	for _, g := range f.groups {
		if f.rows += g.NumRows; g.NumRows < 0 {
			return nil, errors.New("its footer is damaged")
		}
	}
	if f.rows != meta.NumRows {
		return nil, errors.New("its footer is damaged: the row counts disagree")
	}
	return f, nil
}

// readAt fills p, and never mistakes a short file for the end of the rows.
func readAt(file io.ReaderAt, p []byte, offset int64) error {
	_, err := file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return errors.New("it is cut short")
	}
	return err
}

// decodeThrift decodes the start of b into v, and returns how much it took.
func decodeThrift(b []byte, v any) (int, error) {
	r := boundedReader{new(thrift.CompactProtocol).NewReaderFromBytes(b), len(b)}
	err := thrift.NewDecoder(r).Decode(v)
	return r.BytesRead(), err
}

// boundedReader refuses a list longer than its input, which the decoder would allocate.
type boundedReader struct {
	thrift.BytesReader
	size int
}

func (r boundedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	if int(list.Size) > r.size-r.BytesRead() {
		return thrift.List{}, io.ErrUnexpectedEOF
	}
	return list, err
}
