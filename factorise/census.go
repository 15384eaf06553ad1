package factorise

import (
	"slices"

	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
)

// examples is how many unmatched keys are kept for each neighbour of a table.
const examples = 3

// A census counts a task's own rows of a table apart from the replicated ones.
type census struct{ own, replicated *proto.Census }

func newCensus() census { return census{&proto.Census{}, &proto.Census{}} }

func (c census) of(part *Part) *proto.Census {
	if part.Replicated {
		return c.replicated
	}
	return c.own
}

func (c census) add(other census) {
	AddCensus(c.own, other.own)
	AddCensus(c.replicated, other.replicated)
}

// AddCensus adds to total the census of other rows of the same table.
func AddCensus(total, part *proto.Census) {
	total.Read, total.Filtered = total.Read+part.Read, total.Filtered+part.Filtered
	total.Missing, total.Used = total.Missing+part.Missing, total.Used+part.Used
	total.Joinable, total.Widened = total.Joinable+part.Joinable, total.Widened+part.Widened
	total.MissingByTerm = memory.Extend(total.MissingByTerm, len(part.MissingByTerm))
	for t, n := range part.MissingByTerm {
		total.MissingByTerm[t] += n
	}
	for _, u := range part.Unmatched {
		noteUnmatched(total, u)
	}
}

// noteUnmatched keeps an example if it is new and there is room for it.
func noteUnmatched(c *proto.Census, u *proto.Unmatched) {
	room := examples
	for _, old := range c.Unmatched {
		if old.Neighbour == u.Neighbour {
			if room--; room == 0 || slices.Equal(old.Key, u.Key) {
				return
			}
		}
	}
	c.Unmatched = append(c.Unmatched, u)
}
