package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
)

// hybrid decodes Parquet's mixture of repeated and bit-packed runs, a batch at
// a time. Its data must have slack bytes of capacity beyond its length.
type hybrid struct {
	data     []byte
	width    int
	repeats  int // What is left of a run of value.
	value    int32
	groups   int // What is left of a bit-packed run, in eights.
	out      []int32
	consumed int // out[consumed:] was unpacked ahead.
}

func (h *hybrid) reset(data []byte, width int) {
	*h = hybrid{data: data, width: width, out: h.out[:0]}
}

// nextRun reads a run's header.
func (h *hybrid) nextRun() error {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header >= 1<<32 || h.width > 32 {
		return errPage
	}
	if h.data = h.data[n:]; header&1 == 1 {
		h.groups = int(header >> 1)
		return nil
	}
	var value [4]byte
	size := (h.width + 7) / 8
	if size > len(h.data) {
		return errPage
	}
	h.data = h.data[copy(value[:], h.data[:size]):]
	h.repeats, h.value = int(header>>1), int32(binary.LittleEndian.Uint32(value[:]))
	return nil
}

// read returns the next n values, valid until the next call.
func (h *hybrid) read(n int) ([]int32, error) {
	ahead := h.out[h.consumed:]
	out := memory.Resize(h.out, max(n, len(ahead))+8)
	done := copy(out, ahead)
	for done < n {
		switch {
		case h.repeats > 0:
			count := min(h.repeats, n-done)
			kernel.Fill(out[done:done+count], h.value)
			h.repeats, done = h.repeats-count, done+count
		case h.groups > 0:
			groups := min(h.groups, (n-done+7)/8)
			if bits := min(8*groups, n-done) * h.width; (bits+7)/8 > len(h.data) {
				return nil, errPage
			}
			if dst := out[done : done+8*groups]; h.width == 0 {
				clear(dst)
			} else {
				bitpack.Unpack(dst, h.data[:cap(h.data)], uint(h.width))
			}
			h.data, h.groups, done = h.data[min(groups*h.width, len(h.data)):], h.groups-groups, done+8*groups
		default:
			if err := h.nextRun(); err != nil {
				return nil, err
			}
		}
	}
	h.out, h.consumed = out[:done], n
	return out[:n], nil
}
