package keys

import (
	"math/bits"

	"github.com/cofactor/cofactor/internal/memory"
)

// stretch is how many keys are hashed before any is probed, so that their
// cache misses overlap.
const stretch = 256

// A table maps hashes to ids by linear probing, and is at most half full. A slot
// holds the top half of the hash, which also places it, and the id plus one.
type table struct {
	slots []uint64
	shift int
}

func entry(hash uint64, id int32) uint64 { return hash>>32<<32 | uint64(id+1) }

func (t *table) reserve(n int) {
	if 2*n < len(t.slots) {
		return
	}
	old, size := t.slots, max(6, bits.Len(uint(2*n)))
	t.slots, t.shift = memory.Make[uint64](1<<size), 64-size
	for _, slot := range old {
		if slot != 0 {
			t.place(slot)
		}
	}
}

func (t *table) place(slot uint64) {
	i := slot >> t.shift
	for t.slots[i] != 0 {
		i = (i + 1) & uint64(len(t.slots)-1)
	}
	t.slots[i] = slot
}

// guess sets each id to that in its hash's first slot if the hashes agree, else to -1.
func (t *table) guess(ids []int32, hashes []uint64) {
	ids = ids[:len(hashes)]
	for i, hash := range hashes {
		slot := t.slots[hash>>(t.shift&63)]
		differ := int32(-int64((slot^hash)>>32) >> 63)
		ids[i] = (int32(slot) - 1) | differ
	}
}

// find returns the id with this hash that satisfies equal, or -1.
func (t *table) find(hash uint64, equal func(id int32) bool) int32 {
	for i := hash >> (t.shift & 63); t.slots[i] != 0; i = (i + 1) & uint64(len(t.slots)-1) {
		if slot := t.slots[i]; (slot^hash)>>32 == 0 && equal(int32(slot)-1) {
			return int32(slot) - 1
		}
	}
	return -1
}
