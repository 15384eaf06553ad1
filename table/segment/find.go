package segment

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/internal/parallel"
	"github.com/cofactor/cofactor/table"
)

// ErrTooMany means that a search found more rows than were wanted.
var ErrTooMany = errors.New("too many rows")

// Find returns the rows whose key k is one of the given, and perhaps a few more.
// There is a vector for each of the key's columns, in any type. A missing value
// matches nothing or, if grouping is set, another.
func (t *Table) Find(ctx context.Context, k int, vectors []table.Vector, grouping bool, limit int64) ([]Row, error) {
	var w words
	w.load(vectors, vectors[0].Len)
	hashes := w.hash(upTo(len(vectors)))
	// A probe is a distinct key's hash and its row. In the order of an index, probes share its blocks.
	var probes []int64
	for _, g := range alike(hashes) {
		complete := true
		for c := range vectors {
			complete = complete && vectors[c].Valid.Has(g.first)
		}
		if lo, _ := entries(hashes[g.first]); complete || grouping {
			probes = append(probes, lo|int64(g.first))
		}
	}
	probes, _ = sortByHash(probes, nil)
	var total atomic.Int64
	found := make([][]Row, len(t.segments))
	err := parallel.Do(ctx, len(found), runtime.GOMAXPROCS(0), func(_ context.Context, s int) (err error) {
		r := t.newReader(t.segments[s])
		var runs []int64
		for _, probe := range probes {
			if i := int(probe & (1<<hashShift - 1)); !r.mayHold(t.key(k), &w, i) {
				continue
			} else if runs, err = r.runs(runs, k, hashes[i]); err != nil {
				return err
			}
		}
		count := 0
		for i, entry := range runs { // With their places on top, they sort by place.
			place, rows := run(entry)
			runs[i], count = int64(place*pageRows+rows-1), count+rows
		}
		if total.Add(int64(count)-min(int64(count), r.Dead)) > limit {
			return ErrTooMany
		}
		slices.Sort(runs)
		found[s] = make([]Row, 0, count)
		for _, x := range slices.Compact(runs) {
			found[s] = r.appendRun(found[s], int(x/pageRows), int(x%pageRows+1))
		}
		found[s], err = r.dropDead(found[s])
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}

// A group is the rows of a batch that have one hash.
type group struct{ first, size int }

func alike(hashes []uint64) (groups []group) {
	ids := make([]int32, len(hashes))
	index := keys.NewIndex(1, 0)
	index.Insert(ids, [][]int64{memory.Cast[int64](hashes)})
	groups = make([]group, 0, index.Len())
	for i, id := range ids {
		if int(id) == len(groups) {
			groups = append(groups, group{first: i})
		}
		groups[id].size++
	}
	return groups
}

// Delete deletes, for each of so many rows, one that equals it. There is a vector
// for each stored column, in its type. If some row has no equal left, Delete does
// nothing and returns the first such; otherwise it returns -1.
func (t *Table) Delete(ctx context.Context, vectors []table.Vector, rows int) (absent int, err error) {
	var w words
	w.load(vectors, rows)
	all := upTo(len(vectors))
	whole := slices.Clone(w.hash(all))
	// Equal rows are sought together, or each would pass over those that the others took.
	wanted, threads := alike(whole), min(runtime.GOMAXPROCS(0), 1+rows/1024)
	taken, finders := make([][]Row, threads), map[uint32][]uint64{}
	for _, s := range t.segments {
		if finders[s.Finder] == nil {
			finders[s.Finder] = slices.Clone(w.hash(t.key(int(s.Finder))))
		}
	}
	err = parallel.Do(ctx, threads, threads, func(ctx context.Context, i int) (err error) {
		from, to := table.Whole.Sub(i, threads).Range(int64(len(wanted)))
		for _, s := range slices.Backward(t.segments) {
			m := matcher{reader: t.newReader(s), vectors: vectors, order: t.siftingOrder(s)}
			for g := from; g < to && err == nil; g++ {
				if want := &wanted[g]; want.size > 0 && m.mayHold(all, &w, want.first) {
					taken[i], err = m.take(taken[i], want, finders[s.Finder][want.first])
				}
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
	if absent = firstAbsent(wanted, whole); err == nil && absent < 0 {
		t.deleted = append(t.deleted, slices.Concat(taken...)...)
		slices.Sort(t.deleted)
	}
	return absent, err
}

// firstAbsent returns the first row that went without, given how many of each group did. Those are its last.
func firstAbsent(wanted []group, hashes []uint64) int {
	short, first := map[uint64]int{}, -1
	for _, g := range wanted {
		if g.size > 0 {
			short[hashes[g.first]] = g.size
		}
	}
	for i := len(hashes) - 1; i >= 0 && len(short) > 0; i-- {
		if short[hashes[i]] > 0 {
			short[hashes[i]], first = short[hashes[i]]-1, i
		}
	}
	return first
}

// siftingOrder puts last the columns in which the rows that a segment's finder gives are alike.
func (t *Table) siftingOrder(s *segment) []uint32 {
	key := t.key(int(s.Finder))
	return append(slices.DeleteFunc(upTo(len(t.Columns)), func(c uint32) bool { return slices.Contains(key, c) }), key...)
}

// A matcher finds the equals of some rows in a segment.
type matcher struct {
	*reader
	vectors []table.Vector
	order   []uint32

	entries    []int64
	candidates []Row
}

// take appends as many equal rows as a group still wants, given its hash in the finder.
func (m *matcher) take(taken []Row, want *group, hash uint64) (_ []Row, err error) {
	m.entries, err = m.runs(m.entries[:0], int(m.Finder), hash)
	for i := 0; i < len(m.entries) && want.size > 0; i++ {
		place, n := run(m.entries[i])
		if err = m.turn(place / pageRows); err != nil {
			break
		}
		m.candidates = m.appendRun(m.candidates[:0], place, n)
		rows := m.candidates
		for _, c := range m.order {
			rows = m.columns[c].keepEqual(rows, &m.vectors[c], want.first)
		}
		if rows, err = m.dropDead(Without(rows, m.table.deleted)); err != nil {
			break
		}
		rows = rows[:min(len(rows), want.size)]
		taken, want.size = append(taken, rows...), want.size-len(rows)
	}
	return taken, err
}
