package coordinator

import (
	"errors"

	"github.com/cofactor/cofactor/factorise"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/ring"
)

// A total is the sum of a plan's partials.
type total struct {
	*plan
	cofactor        *ring.Cofactor
	own, replicated []*proto.Census // Of each node.
}

var errMismatch = errors.New("the partial sums are not of the same tables")

// add adds a partial, whose memory it takes over.
func (t *total) add(partial *proto.Partial) error {
	cofactor, err := ring.Decode(partial.GetCofactor(), len(t.Numbers), len(t.Categories))
	if err != nil {
		return err
	} else if len(partial.Own) != len(t.Nodes) || len(partial.Replicated) != len(t.Nodes) {
		return errMismatch
	} else if t.cofactor == nil {
		t.cofactor, t.own, t.replicated = cofactor, partial.Own, partial.Replicated
		return nil
	}
	t.cofactor.Add(cofactor)
	for n, replicated := range partial.Replicated {
		if len(replicated.UsedRows) != len(t.replicated[n].UsedRows) {
			return errMismatch
		}
		for b, marks := range replicated.UsedRows {
			t.replicated[n].UsedRows[b] |= marks
		}
		factorise.AddCensus(t.own[n], partial.Own[n])
	}
	return nil
}

// offCentre reports whether some number was summed about a pilot so far from its
// values that their spread is lost, or nearly.
func (t *total) offCentre() bool {
	c := t.cofactor
	for j, scale := range c.Scales {
		sum := c.Moment(0, 1+j)
		if spread := c.Moment(1+j, 1+j).Sub(sum.Mul(sum.Div(c.Count()))).Hi; c.Count().Hi > 0 && !(scale <= 1e6*spread) {
			return true
		}
	}
	return false
}
