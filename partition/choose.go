// Package partition divides a job into tasks whose partials sum to the whole.
//
// An inner join is linear in each of its tables, so any division of one table's
// rows will do, with the other tables whole. A table that has the same key as the
// divided one can be divided with it.
package partition

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/cofactor/cofactor/proto"
)

// A Mode is a way to divide a job.
type Mode string

// The modes.
const (
	// Auto is Split unless the held tables would not fit in memory.
	Auto Mode = "auto"
	// Hash divides the streamed table, and those that share a key with it, by that key.
	Hash Mode = "hash"
	// Split divides the streamed table into runs of rows, and replicates the rest.
	Split Mode = "split"
)

const maxPartitions = 1024

// HeldBytes estimates the memory that a scan takes if it is held, and no two of
// its rows have the same keys.
func HeldBytes(source *proto.Source, scan *proto.Scan) float64 {
	return float64(source.Rows) * float64(48+16*(len(scan.Keys)+len(scan.Numbers)+len(scan.Categories)))
}

// Choose divides a plan in which each node has a scan of its own, among workers
// that each have so many bytes of memory. It returns the reason for its choice.
func Choose(plan *proto.Plan, mode Mode, workers int, memory int64) (reason string) {
	size := func(n *proto.Node) float64 {
		scan := plan.Scans[n.Scan]
		return HeldBytes(plan.Sources[scan.Source], scan)
	}
	root, held := plan.Nodes[0], 0.0
	var key []uint32 // The one that divides the most.
	divided := 0.0
	for _, n := range plan.Nodes[1:] {
		held += size(n)
		shared := slices.DeleteFunc(slices.Clone(n.Variables), func(v uint32) bool { return !slices.Contains(root.Variables, v) })
		total := 0.0
		for _, other := range plan.Nodes[1:] {
			if len(shared) > 0 && has(other, shared) {
				total += size(other)
			}
		}
		if total > divided {
			key, divided = shared, total
		}
	}
	plan.Partitioning, plan.Partitions = proto.Partitioning_PARTITIONING_SPLIT, uint32(workers)
	sizes := fmt.Sprintf("the held tables take up to %s of a worker's %s", humanize.Bytes(uint64(held)), humanize.Bytes(uint64(memory)))
	room := float64(memory) * 3 / 4
	switch {
	case mode == Split:
		return "as asked"
	case key == nil:
		return "there is no key to hash on"
	case mode == Auto && held <= room:
		return sizes
	case mode == Auto && divided < held/2:
		return sizes + ", but no key would divide most of them"
	case mode == Auto:
		reason = sizes
	default:
		reason = "as asked"
	}
	needed := math.Ceil(divided / max(room-(held-divided), room/4))
	plan.Partitioning, plan.Partitions = proto.Partitioning_PARTITIONING_HASH, uint32(max(2, workers, int(min(needed, maxPartitions))))
	for _, n := range plan.Nodes {
		for k, v := range n.Variables {
			plan.Scans[n.Scan].Keys[k].Hashed = has(n, key) && slices.Contains(key, v)
		}
	}
	return reason
}

func has(n *proto.Node, variables []uint32) bool {
	return !slices.ContainsFunc(variables, func(v uint32) bool { return !slices.Contains(n.Variables, v) })
}
