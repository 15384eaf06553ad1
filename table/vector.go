package table

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
)

// Type is the type of a column or of an expression.
type Type = proto.Type

// The types. Float is held in Floats; Text and BigInt in Codes; the rest in Ints.
const (
	Null           = proto.Type_TYPE_NULL
	Bool           = proto.Type_TYPE_BOOL
	Int            = proto.Type_TYPE_INT
	BigInt         = proto.Type_TYPE_BIG_INT
	Float          = proto.Type_TYPE_FLOAT
	Date           = proto.Type_TYPE_DATE
	Timestamp      = proto.Type_TYPE_TIMESTAMP
	TimestampNanos = proto.Type_TYPE_TIMESTAMP_NANOS
	Text           = proto.Type_TYPE_TEXT
)

// Coded reports whether values of type t are held as codes of strings.
func Coded(t Type) bool { return t == Text || t == BigInt }

// Temporal reports whether t is a date or a timestamp.
func Temporal(t Type) bool { return t == Date || t == Timestamp || t == TimestampNanos }

// Holds says in a message what a column of type t holds.
func Holds(t Type) string {
	return [...]string{
		Null: "no values", Bool: "booleans", Int: "numbers", BigInt: "numbers beyond 64 bits", Float: "numbers",
		Date: "dates", Timestamp: "timestamps", TimestampNanos: "timestamps", Text: "text",
	}[t]
}

// A Vector is a run of one column's values in Arrow's layout. Missing values
// are arbitrary, except that their codes are in range.
type Vector struct {
	Type    Type
	Len     int
	Valid   Bitmap
	Ints    []int64
	Floats  []float64
	Codes   []int32
	Strings *Strings

	spare Bitmap
}

// Strings is a dictionary. While a pointer to one stays the same so do its
// contents, so that what is worked out for each entry can be kept.
type Strings struct {
	Offsets []int32
	Bytes   []byte
}

// Reuse returns an empty dictionary in the memory of s, which may be nil.
func (s *Strings) Reuse() *Strings {
	if s == nil {
		return &Strings{Offsets: []int32{0}}
	}
	return &Strings{s.Offsets[:1], s.Bytes[:0]}
}

// Len returns the number of entries.
func (s *Strings) Len() int { return len(s.Offsets) - 1 }

// At returns entry i.
func (s *Strings) At(i int) []byte { return s.Bytes[s.Offsets[i]:s.Offsets[i+1]] }

// Add appends an entry and returns its code.
func (s *Strings) Add(text []byte) int32 {
	s.Bytes = append(s.Bytes, text...)
	s.Offsets = append(s.Offsets, int32(len(s.Bytes)))
	return int32(len(s.Offsets) - 2)
}

// Reset makes v hold n present values of type t, for the caller to fill in.
func (v *Vector) Reset(t Type, n int) {
	v.Type, v.Len, v.Valid = t, n, nil
	switch {
	case t == Float:
		v.Floats = memory.Resize(v.Floats, n)
	case Coded(t):
		v.Codes = memory.Resize(v.Codes, n)
	default:
		v.Ints = memory.Resize(v.Ints, n)
	}
}

// Truncate keeps the first n values.
func (v *Vector) Truncate(n int) {
	valid := v.Valid
	v.Reset(v.Type, n)
	v.Valid = valid
}

// Mask returns Valid in memory that v owns, so that it can be changed.
func (v *Vector) Mask() Bitmap {
	if v.Valid == nil || len(v.spare) == 0 || &v.Valid[0] != &v.spare[0] {
		v.spare = v.spare.Full(v.Len)
		v.spare.And(v.Valid)
		v.Valid = v.spare
	}
	return v.Valid
}

// SetMissing marks value i as missing.
func (v *Vector) SetMissing(i int) { bitutil.ClearBit(v.Mask(), i) }

// Require marks as missing every value that valid does.
func (v *Vector) Require(valid Bitmap) {
	if valid != nil && v.Len > 0 {
		v.Mask().And(valid)
	}
}

// DropNaN marks every NaN as missing.
func (v *Vector) DropNaN() {
	if v.Type != Float || kernel.Finite(v.Floats) {
		return
	}
	for i, x := range v.Floats {
		if math.IsNaN(x) {
			v.SetMissing(i)
		}
	}
}

// Text returns value i of a coded vector.
func (v *Vector) Text(i int) []byte { return v.Strings.At(int(v.Codes[i])) }
