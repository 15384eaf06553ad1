package partition

import (
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/zeebo/xxh3"

	"github.com/cofactor/cofactor/factorise"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// Share returns the rows of one of a plan's scans that belong to a task.
func Share(task *proto.Task, scan int, source table.Source) factorise.Input {
	plan, part := task.Plan, table.Split{Index: int(task.Partition), Count: int(task.Plan.Partitions)}
	in := factorise.Input{Source: source, Split: table.Whole, Rows: float64(source.Describe().Rows) / float64(part.Count)}
	switch scanKeys := plan.Scans[scan].Keys; {
	case slices.ContainsFunc(scanKeys, (*proto.Key).GetHashed):
		in.Share = func(values []*table.Vector, rows table.Bitmap) {
			for row := range values[0].Len {
				if owner(scanKeys, values, row, part.Count) != part.Index {
					bitutil.ClearBit(rows, row)
				}
			}
		}
	case scan == int(plan.Nodes[0].Scan):
		in.Split = part
	default:
		in.Rows, in.Replicated = float64(source.Describe().Rows), part.Count > 1
	}
	return in
}

// owner returns the partition of a row. It is the same in every process.
func owner(scanKeys []*proto.Key, values []*table.Vector, row, partitions int) int {
	hash := uint64(partitions) // Unlike the hash that a worker's own indexes place keys by.
	for k, v := range values {
		switch {
		case !scanKeys[k].Hashed:
		case !v.Valid.Has(row):
			return 0
		case table.Coded(v.Type):
			hash = keys.Mix(hash, int64(xxh3.Hash(v.Text(row))))
		case v.Type == table.Float:
			hash = keys.Mix(hash, table.FloatWord(v.Floats[row]))
		default:
			hash = keys.Mix(hash, v.Ints[row])
		}
	}
	partition, _ := bits.Mul64(keys.Mix(hash, 0), uint64(partitions))
	return int(partition)
}
