package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"

	"github.com/parquet-go/parquet-go/format"

	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/table"
)

// A converter gives stored values their meaning. Its result is valid until its
// next call, and for as long as the values are.
type converter struct {
	out table.Vector
	big big.Int
}

// convert returns n values, from the one numbered from, as type as.
func (c *converter) convert(l *leaf, as table.Type, v *values, from, n int) (table.Vector, error) {
	raw := v.data[from*v.width:][:n*v.width]
	switch {
	case l.physical == format.Double:
		return table.Vector{Type: as, Len: n, Floats: memory.Cast[float64](raw)}, nil
	case l.physical == format.Int64 && as != table.Float && !l.unsigned && l.factor == 1:
		return table.Vector{Type: as, Len: n, Ints: memory.Cast[int64](raw)}, nil
	}
	c.out.Reset(as, n)
	switch {
	case table.Coded(as):
		c.text(l, v, from)
	case l.physical == format.Float:
		widen(c.out.Floats, memory.Cast[float32](raw))
	case l.half:
		for i, bits := range memory.Cast[uint16](raw) {
			c.out.Floats[i] = halfFloat(bits)
		}
	case l.isBytes():
		return c.out, c.decimals(l, v, from)
	case as == table.Float:
		integers(c.out.Floats, l, raw)
		if power := math.Pow10(l.scale); l.scale != 0 {
			for i := range c.out.Floats {
				c.out.Floats[i] /= power
			}
		}
	default:
		integers(c.out.Ints, l, raw)
		for i := 0; i < n && (l.factor != 1 || l.unsigned); i++ {
			if c.out.Ints[i] *= l.factor; l.unsigned && c.out.Ints[i] < 0 {
				return c.out, table.ErrStale
			}
		}
	}
	return c.out, nil
}

func widen[To int64 | float64, From uint8 | int32 | uint32 | int64 | uint64 | float32](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = To(x)
	}
}

func integers[To int64 | float64](dst []To, l *leaf, raw []byte) {
	switch {
	case l.width == 1:
		widen(dst, raw)
	case l.width == 4 && l.unsigned:
		widen(dst, memory.Cast[uint32](raw))
	case l.width == 4:
		widen(dst, memory.Cast[int32](raw))
	case l.width == 8 && l.unsigned:
		widen(dst, memory.Cast[uint64](raw))
	case l.width == 8:
		widen(dst, memory.Cast[int64](raw))
	default: // Nanoseconds into a Julian day.
		const unixEpoch = 2440588
		for i := range dst {
			nanos, day := binary.LittleEndian.Uint64(raw[12*i:]), binary.LittleEndian.Uint32(raw[12*i+8:])
			dst[i] = To((int64(int32(day))-unixEpoch)*table.TicksPerDay(table.Timestamp) + int64(nanos)/1000)
		}
	}
}

func halfFloat(bits uint16) float64 {
	exponent, fraction, sign := int(bits>>10&31), float64(bits&1023), 1-2*float64(bits>>15)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

// unscaled reads a big-endian two's complement integer.
func (c *converter) unscaled(b []byte) *big.Int {
	if c.big.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
		c.big.Sub(&c.big, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return &c.big
}

// small is unscaled for the values that fit an int64.
func small(b []byte) (x int64, fits bool) {
	if len(b) > 0 {
		x = int64(int8(b[0])) >> 7
	}
	for _, digit := range b {
		if x<<8>>8 != x {
			return 0, false
		}
		x = x<<8 | int64(digit)
	}
	return x, true
}

func (c *converter) decimals(l *leaf, v *values, from int) error {
	power := math.Pow10(l.scale)
	for i := range c.out.Len {
		switch x, fits := small(v.at(from + i)); {
		case c.out.Type == table.Float && fits:
			c.out.Floats[i] = float64(x) / power
		case c.out.Type == table.Float:
			large, _ := c.unscaled(v.at(from + i)).Float64()
			c.out.Floats[i] = large / power
		case fits:
			c.out.Ints[i] = x
		default:
			return table.ErrStale
		}
	}
	return nil
}

func (c *converter) text(l *leaf, v *values, from int) {
	c.out.Strings = c.out.Strings.Reuse()
	var spelt []byte
	for i := range c.out.Codes {
		switch b := v.at(from + i); {
		case l.decimal:
			spelt = c.unscaled(b).Append(spelt[:0], 10)
		case l.unsigned:
			spelt = fmt.Append(spelt[:0], binary.LittleEndian.Uint64(b))
		case l.uuid:
			spelt = fmt.Appendf(spelt[:0], "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		default:
			spelt = b
		}
		c.out.Codes[i] = c.out.Strings.Add(spelt)
	}
	if c.out.Len == 0 {
		c.out.Strings.Add(nil) // For the codes of missing values.
	}
}
