package segment

import "github.com/cofactor/cofactor/internal/memory"

// An index is a list with an entry for each run of a page's rows that share a
// key, so a table that is in the order of a key pays little for that index. From
// its top, an entry holds the key's hash, the run's length less one, and its first
// place. Entries are ordered by hash, and then by place.
const (
	hashBits  = 32
	hashShift = 62 - hashBits + 1
	_         = uint(hashShift - pageBits - placeBits) // They fit.
)

// entries returns the bounds of the entries that have a hash.
func entries(hash uint64) (lo, hi int64) {
	lo = int64(hash>>(64-hashBits)) << hashShift
	return lo, lo | (1<<hashShift - 1)
}

func run(entry int64) (place, rows int) {
	return int(entry & (1<<placeBits - 1)), 1 + int(entry>>placeBits&(pageRows-1))
}

// appendRuns appends the entries for a page's rows, of which the first is at place.
func appendRuns(dst []int64, hashes []uint64, place int) []int64 {
	for i := 0; i < len(hashes); {
		end := i + 1
		for end < len(hashes) && hashes[end] == hashes[i] {
			end++
		}
		lo, _ := entries(hashes[i])
		dst, i = append(dst, lo|int64(end-i-1)<<placeBits|int64(place+i)), end
	}
	return dst
}

// sortByHash is a stable radix sort of entries. It returns them, and the other of its two arrays.
func sortByHash(list, spare []int64) (sorted, other []int64) {
	const digitBits, digits = 11, 3
	const mask = 1<<digitBits - 1
	var starts [digits][1 << digitBits]int32
	for _, entry := range list {
		starts[0][entry>>hashShift&mask]++
		starts[1][entry>>(hashShift+digitBits)&mask]++
		starts[2][entry>>(hashShift+2*digitBits)&mask]++
	}
	spare = memory.Resize(spare, len(list))
	for d := range starts {
		next, shift, total := &starts[d], uint(hashShift+d*digitBits)&63, int32(0)
		for i, n := range next {
			next[i], total = total, total+n
		}
		for _, entry := range list {
			digit := entry >> shift & mask
			spare[next[digit]] = entry
			next[digit]++
		}
		list, spare = spare, list
	}
	return list, spare
}

// searchCost returns the mean work of finding a given row through an index, in rows compared.
func searchCost(sorted []int64) float64 {
	const pageCost = 32
	var total, all float64
	for i := 0; i < len(sorted); {
		first, rows := i, 0
		for ; i < len(sorted) && sorted[i]>>hashShift == sorted[first]>>hashShift; i++ {
			_, n := run(sorted[i])
			rows += n
		}
		total, all = total+float64(rows)*float64(rows+pageCost*(i-first)), all+float64(rows)
	}
	return total / all
}
