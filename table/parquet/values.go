package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/table"
)

// values holds a page's present values as plain bytes, whatever their encoding.
type values struct {
	data    []byte
	width   int      // Of each value, or 0 if offsets say.
	offsets []uint32 // Value i is data[offsets[i]:offsets[i+1]].
	buffer  []byte
}

func (v *values) at(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width:][:v.width]
	}
	return v.data[v.offsets[i]:v.offsets[i+1]]
}

// decode reads n values. Plain ones of fixed width stay where they are.
func (v *values) decode(l *leaf, encoding format.Encoding, data []byte, n int) (err error) {
	v.width, v.data, v.offsets = l.width, data, v.offsets[:0]
	if n == 0 {
		return nil
	} else if n < 0 || encoding == format.Plain && n > 8*len(data) {
		return errPage
	}
	if encoding != format.Plain || l.width == 0 || l.physical == format.Boolean {
		if v.buffer, err = v.expand(l, encoding, data, n); err != nil {
			return err
		}
		v.data = v.buffer
	}
	if len(v.data) < n*v.width || v.width == 0 && len(v.offsets) <= n {
		return errPage
	}
	return nil
}

func (v *values) expand(l *leaf, encoding format.Encoding, data []byte, n int) (out []byte, err error) {
	out = v.buffer[:0]
	switch {
	case l.physical == format.Boolean:
		bits := table.Bitmap(data)
		if encoding == format.RLE {
			bits, err = bitmap(nil, data[4:], n)
		}
		for i := 0; i < n && err == nil; i++ {
			out = append(out, bits[i/8]>>(i%8)&1)
		}
	case encoding == format.Plain:
		v.offsets = append(v.offsets, 0)
		for range n {
			end := 4 + int(binary.LittleEndian.Uint32(data))
			out, data = append(out, data[4:end]...), data[end:]
			v.offsets = append(v.offsets, uint32(len(out)))
		}
	case encoding == format.ByteStreamSplit:
		out, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(out, data, l.width)
	case encoding < format.DeltaBinaryPacked || encoding > format.DeltaByteArray:
		return nil, fmt.Errorf("the %v encoding is not supported", encoding)
	case deltaCount(data) != uint64(n):
		return nil, errPage
	case encoding == format.DeltaLengthByteArray:
		out, v.offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(out, data, v.offsets)
	case encoding == format.DeltaByteArray:
		out, v.offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(out, data, v.offsets)
	case l.width == 4:
		var ints []int32
		ints, err = new(delta.BinaryPackedEncoding).DecodeInt32(memory.Cast[int32](out[:cap(out)]), data)
		out = memory.Cast[byte](ints)
	default:
		var ints []int64
		ints, err = new(delta.BinaryPackedEncoding).DecodeInt64(memory.Cast[int64](out[:cap(out)]), data)
		out = memory.Cast[byte](ints)
	}
	if err != nil {
		return nil, errPage
	}
	return out, nil
}

// deltaCount returns the number of values that a delta header claims, which its decoder would allocate.
func deltaCount(data []byte) (count uint64) {
	for range 3 {
		var n int
		count, n = binary.Uvarint(data)
		data = data[max(n, 0):]
	}
	return count
}
