package partition

import (
	"context"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/cofactor/cofactor/factorise"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/table"
)

// Hashed reports whether a scan is divided by the hash of its key.
func Hashed(scan *proto.Scan) bool { return slices.ContainsFunc(scan.Keys, (*proto.Key).GetHashed) }

// A router reads a split of a hashed scan, and finds where each row goes. That
// is the same in every process. There is a bucket for each partition, and one
// more for the rows that all of them get.
type router struct {
	plan   *proto.Plan
	scan   int
	source table.Source

	program *query.Program
	// The columns that the scan reads, each in its own type.
	columns, keys []query.Evaluator

	// Of the latest batch.
	vectors []*table.Vector
	hashes  []uint64
	buckets [][]int32 // The rows of each.
	dealt   int
	entries []uint64
}

func newRouter(plan *proto.Plan, scan int, source table.Source) (*router, error) {
	described := source.Describe()
	r := &router{plan: plan, scan: scan, source: source, program: query.NewProgram(described), buckets: make([][]int32, plan.Partitions+1)}
	requests, err := factorise.Requests(source, plan.Scans[scan])
	for _, request := range requests {
		r.columns = append(r.columns, r.program.Key(request.Column, described.Columns[request.Column].Type))
	}
	for _, key := range plan.Scans[scan].Keys {
		if key.Hashed {
			r.keys = append(r.keys, r.program.Key(int(key.Column), key.Type))
		}
	}
	r.vectors = make([]*table.Vector, len(r.columns))
	return r, err
}

// each hashes the split's batches, and calls visit after each as [factorise.Read] does.
func (r *router) each(ctx context.Context, split table.Split, visit func(share float64) error) error {
	return factorise.Read(ctx, r.source, r.plan.Scans[r.scan].Source, split, r.program, func(rows int, share float64) error {
		r.hash(rows)
		return visit(share)
	})
}

func (r *router) hash(n int) {
	for c, column := range r.columns {
		r.vectors[c] = column()
	}
	r.hashes = memory.Resize(r.hashes, n)
	for i := range r.hashes {
		r.hashes[i] = 1 // Unlike the hash that a worker's own indexes place keys by.
	}
	for _, key := range r.keys {
		v, hashes := key(), r.hashes
		words := v.Ints
		if v.Type == table.Float || table.Coded(v.Type) || v.Valid != nil {
			words = r.words(v)
		}
		for i, word := range words[:len(hashes)] {
			hashes[i] = keys.Mix(hashes[i], word)
		}
	}
}

// words returns a word for each value that equal values share.
func (r *router) words(v *table.Vector) []int64 {
	r.entries = memory.Resize(r.entries, v.Len)
	for i := range r.entries {
		switch {
		case !v.Valid.Has(i):
			r.entries[i] = uint64(i) // It matches nothing, so it may go anywhere.
		case table.Coded(v.Type):
			r.entries[i] = xxh3.Hash(v.Text(i))
		case v.Type == table.Float:
			r.entries[i] = uint64(table.FloatWord(v.Floats[i]))
		default:
			r.entries[i] = uint64(v.Ints[i])
		}
	}
	return memory.Cast[int64](r.entries)
}

// sort puts the latest batch's rows in their buckets.
func (r *router) sort() {
	buckets, partitions, heavy := r.buckets, int(r.plan.Partitions), r.plan.Heavy
	for b := range buckets {
		buckets[b] = buckets[b][:0]
	}
	streamed := r.scan == int(Divided(r.plan).Scan)
	for row, hash := range r.hashes {
		b, _ := bits.Mul64(hash, uint64(partitions))
		if len(heavy) > 0 && slices.Contains(heavy, hash) {
			if b = uint64(partitions); streamed {
				b, r.dealt = uint64(r.dealt%partitions), r.dealt+1
			}
		}
		buckets[b] = append(buckets[b], int32(row))
	}
}
