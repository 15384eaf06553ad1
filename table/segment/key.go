package segment

import (
	"slices"

	"github.com/cofactor/cofactor/proto"
)

// AddIndex gives a table that has no rows yet an index on some columns of its source, if there are any.
func AddIndex(stored *proto.StoredTable, columns []uint32) {
	if t := (&Table{StoredTable: stored}); len(columns) > 0 && t.Index(columns) < 0 {
		t.Keys = append(t.Keys, &proto.StoredKey{Columns: t.Places(columns)})
	}
}

// Index returns which of the table's keys is these columns of its source, or -1.
func (t *Table) Index(columns []uint32) int {
	places := t.Places(columns)
	return slices.IndexFunc(t.Keys, func(key *proto.StoredKey) bool { return slices.Equal(key.Columns, places) })
}

// Places returns where some columns of the source are among the stored ones.
func (t *Table) Places(columns []uint32) (places []uint32) {
	for _, c := range columns {
		places = append(places, uint32(slices.Index(t.Columns, c)))
	}
	return places
}

// key returns the columns of index k. Past the keys, that is all of them.
func (t *Table) key(k int) []uint32 {
	if k < len(t.Keys) {
		return t.Keys[k].Columns
	}
	return upTo(len(t.Columns))
}
