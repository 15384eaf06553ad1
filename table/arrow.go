package table

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
)

// A batch has three Arrow types: float64, dictionaries of bytes, and int64 for
// everything else. The requested type says what the values mean.
var codedType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.Binary}

// A Batcher presents a reader's vectors as Arrow batches, without copying.
type Batcher struct {
	schema       *arrow.Schema
	arrays       []arrow.Array
	dictionaries []sharedStrings
}

// sharedStrings is one dictionary in both of its forms.
type sharedStrings struct {
	strings *Strings
	data    arrow.ArrayData
}

// NewBatcher returns a Batcher for the requested columns of a source.
func NewBatcher(source *proto.Source, columns []Request) *Batcher {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: source.Columns[c.Column].Name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}
		if c.Type == Float {
			fields[i].Type = arrow.PrimitiveTypes.Float64
		} else if Coded(c.Type) {
			fields[i].Type = codedType
		}
	}
	return &Batcher{arrow.NewSchema(fields, nil), make([]arrow.Array, len(columns)), make([]sharedStrings, len(columns))}
}

func buffers[E any](valid Bitmap, values []E, more ...*arrowmemory.Buffer) []*arrowmemory.Buffer {
	b := []*arrowmemory.Buffer{nil, arrowmemory.NewBufferBytes(memory.Cast[byte](values))}
	if valid != nil {
		b[0] = arrowmemory.NewBufferBytes(valid)
	}
	return append(b, more...)
}

// Batch returns vectors, each of n values, as a batch.
func (b *Batcher) Batch(vectors []Vector, n int) arrow.RecordBatch {
	for i := range vectors {
		v := &vectors[i]
		valid, nulls := v.Valid, n-v.Valid.Count(n)
		if nulls == 0 {
			valid = nil
		}
		old, reusable := b.arrays[i].(interface {
			arrow.Array
			Reset(*array.Data)
		})
		switch {
		case reusable && !Coded(v.Type) && old.Len() == n && nulls == 0 && old.NullN() == 0:
			values := memory.Cast[byte](v.Ints)
			if v.Type == Float {
				values = memory.Cast[byte](v.Floats)
			}
			data := old.Data().(*array.Data)
			data.Buffers()[1].Reset(values)
			old.Reset(data)
		case v.Type == Float:
			b.arrays[i] = array.NewFloat64Data(array.NewData(arrow.PrimitiveTypes.Float64, n, buffers(valid, v.Floats), nil, nulls, 0))
		case Coded(v.Type):
			if s := v.Strings; b.dictionaries[i].strings != s {
				parts := buffers(nil, s.Offsets, arrowmemory.NewBufferBytes(s.Bytes))
				b.dictionaries[i] = sharedStrings{s, array.NewData(codedType.ValueType, s.Len(), parts, nil, 0, 0)}
			}
			dictionary := b.dictionaries[i].data.(*array.Data)
			b.arrays[i] = array.NewDictionaryData(array.NewDataWithDictionary(codedType, n, buffers(valid, v.Codes), nulls, 0, dictionary))
		default:
			b.arrays[i] = array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, n, buffers(valid, v.Ints), nil, nulls, 0))
		}
	}
	return array.NewRecordBatch(b.schema, b.arrays, int64(n))
}

// A Viewer presents a reader's batches as vectors, without copying.
type Viewer struct {
	// Vectors holds the latest batch's columns, in the order requested.
	Vectors      []Vector
	dictionaries []arrow.ArrayData
}

// NewViewer returns a Viewer for batches of the requested columns.
func NewViewer(columns []Request) *Viewer {
	w := &Viewer{make([]Vector, len(columns)), make([]arrow.ArrayData, len(columns))}
	for i, c := range columns {
		w.Vectors[i].Type = c.Type
	}
	return w
}

// View points Vectors at a batch that a [Batcher] made.
func (w *Viewer) View(batch arrow.RecordBatch) {
	for i := range w.Vectors {
		v, data := &w.Vectors[i], batch.Column(i).Data()
		v.Len, v.Valid = data.Len(), nil
		if data.NullN() > 0 {
			v.Valid = data.Buffers()[0].Bytes()
		}
		switch values := data.Buffers()[1].Bytes(); {
		case v.Type == Float:
			v.Floats = memory.Cast[float64](values)[:v.Len]
		case Coded(v.Type):
			v.Codes = memory.Cast[int32](values)[:v.Len]
			if d := data.Dictionary(); d != w.dictionaries[i] {
				w.dictionaries[i] = d
				v.Strings = &Strings{memory.Cast[int32](d.Buffers()[1].Bytes())[:d.Len()+1], d.Buffers()[2].Bytes()}
			}
		default:
			v.Ints = memory.Cast[int64](values)[:v.Len]
		}
	}
}
