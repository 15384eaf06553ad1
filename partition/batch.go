package partition

import (
	"errors"
	"io"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/table"
)

// Shuffled rows travel as Arrow IPC streams of one batch each, so that each batch
// can have the narrowest types for its values. A column of integers holds each
// less the smallest, which is the name of its field.

// maxBatchBytes bounds what a reader will allocate for a batch.
const maxBatchBytes = 1 << 30

// A builder gathers the rows of one bucket.
type builder struct {
	rows    int
	bytes   int // Of text.
	columns []pending
}

type pending struct {
	kind    table.Type
	words   []int64 // Integers, or the bits of floats.
	text    *table.Strings
	missing []int32
}

// add appends the given rows of some vectors.
func (b *builder) add(vectors []*table.Vector, rows []int32) {
	b.columns = memory.Extend(b.columns, len(vectors))
	for c, v := range vectors {
		p := &b.columns[c]
		if p.kind = v.Type; table.Coded(v.Type) {
			if b.rows == 0 {
				p.text = p.text.Reuse()
			}
			for _, row := range rows {
				b.bytes += len(v.Text(int(row)))
				p.text.Add(v.Text(int(row)))
			}
		} else if p.words = memory.Extend(p.words, b.rows+len(rows)); v.Type == table.Float {
			kernel.Take(p.words[b.rows:], memory.Cast[int64](v.Floats), rows)
		} else {
			kernel.Take(p.words[b.rows:], v.Ints, rows)
		}
		for i := 0; i < len(rows) && v.Valid != nil; i++ {
			if !v.Valid.Has(int(rows[i])) {
				p.missing = append(p.missing, int32(b.rows+i))
			}
		}
	}
	b.rows += len(rows)
}

// write writes the rows as one batch, and forgets them.
func (b *builder) write(w io.Writer) error {
	fields, arrays := make([]arrow.Field, len(b.columns)), make([]arrow.Array, len(b.columns))
	for c := range b.columns {
		p := &b.columns[c]
		var valid table.Bitmap
		for _, row := range p.missing {
			if valid == nil {
				valid = valid.Full(b.rows)
			}
			bitutil.ClearBit(valid, int(row))
		}
		field, parts := p.encode(b.rows)
		buffers := []*arrowmemory.Buffer{arrowmemory.NewBufferBytes(valid)}
		for _, part := range parts {
			buffers = append(buffers, arrowmemory.NewBufferBytes(part))
		}
		fields[c], arrays[c] = field, array.MakeFromData(array.NewData(field.Type, b.rows, buffers, nil, len(p.missing), 0))
		p.missing = p.missing[:0]
	}
	schema := arrow.NewSchema(fields, nil)
	writer := ipc.NewWriter(w, ipc.WithSchema(schema))
	err := writer.Write(array.NewRecordBatch(schema, arrays, int64(b.rows)))
	b.rows, b.bytes = 0, 0
	return errors.Join(err, writer.Close())
}

// encode returns the column's field and buffers. It overwrites the words.
func (p *pending) encode(rows int) (arrow.Field, [][]byte) {
	field := arrow.Field{Type: arrow.PrimitiveTypes.Float64, Nullable: true}
	if table.Coded(p.kind) {
		field.Type = arrow.BinaryTypes.Binary
		return field, [][]byte{memory.Cast[byte](p.text.Offsets), p.text.Bytes}
	}
	words, size := p.words[:rows], 8
	if p.kind != table.Float {
		lo, hi := kernel.Range(words)
		switch span := uint64(hi - lo); {
		case span <= math.MaxUint8:
			field.Type, size = arrow.PrimitiveTypes.Uint8, 1
		case span <= math.MaxUint16:
			field.Type, size = arrow.PrimitiveTypes.Uint16, 2
		case span <= math.MaxUint32:
			field.Type, size = arrow.PrimitiveTypes.Uint32, 4
		default:
			field.Type = arrow.PrimitiveTypes.Uint64
		}
		field.Name = strconv.FormatInt(lo, 10)
		kernel.Narrow(memory.Cast[byte](words), words, lo, size)
	}
	return field, [][]byte{memory.Cast[byte](words)[:rows*size]}
}

var errBatch = errors.New("a shuffled batch is damaged")

// A reused allocator hands out the same memory each time: a batch is dropped before the next is read.
type reused struct {
	arrowmemory.GoAllocator
	bytes []byte
}

func (r *reused) Allocate(size int) []byte {
	r.bytes = memory.Resize(r.bytes, size)
	return r.bytes
}

// readBatch reads one batch, which is valid until the allocator is used again.
func readBatch(r io.Reader, allocator *reused) (arrow.RecordBatch, error) {
	reader, err := ipc.NewReader(r, ipc.WithBodySizeLimit(maxBatchBytes), ipc.WithAllocator(allocator))
	if err != nil {
		return nil, err
	}
	if !reader.Next() {
		return nil, errors.Join(errBatch, reader.Err())
	}
	batch := reader.RecordBatch()
	if batch.Retain(); reader.Next() {
		return nil, errBatch
	}
	return batch, reader.Err()
}

// decode puts a shuffled column in v, as type t.
func decode(v *table.Vector, t table.Type, field arrow.Field, column arrow.Array) error {
	n, buffers := column.Len(), column.Data().Buffers()
	if v.Reset(t, n); column.NullN() > 0 {
		v.Valid = buffers[0].Bytes()
	}
	switch column := column.(type) {
	case *array.Binary:
		v.Strings = &table.Strings{Offsets: column.ValueOffsets(), Bytes: column.ValueBytes()}
		for i := range v.Codes {
			v.Codes[i] = int32(i)
		}
		return nil
	case *array.Float64:
		copy(v.Floats, column.Float64Values())
		return nil
	}
	lo, err := strconv.ParseInt(field.Name, 10, 64)
	width, ok := field.Type.(arrow.FixedWidthDataType)
	if err != nil || !ok || table.Coded(t) {
		return errBatch
	}
	if t != table.Float {
		kernel.Widen(v.Ints, buffers[1].Bytes(), lo, width.Bytes())
		return nil
	}
	words := memory.Cast[int64](v.Floats)
	kernel.Widen(words, buffers[1].Bytes(), lo, width.Bytes())
	for i, word := range words {
		v.Floats[i] = float64(word)
	}
	return nil
}
