package factorise

import (
	"context"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/parallel"
	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/table"
)

// A holding is what one lane of a held scan has read. It numbers text in its
// own way, so that lanes share nothing and their timing changes nothing.
type holding[T kernel.Real] struct {
	*lane[T]
	texts  *keys.Dictionary
	folder *folder[T]
}

// hold reads every scan but the root's into memory.
func (e *evaluation[T]) hold(ctx context.Context) error {
	var holdings []holding[T]
	for _, s := range e.scans {
		if s.Padded {
			s.parts = append(s.parts, padding(s.parts[0].Source.Describe()))
		}
		for _, part := range s.parts {
			for i := 0; i < part.Lanes && s != e.nodes[0].scan; i++ {
				texts := keys.NewDictionary()
				l, err := s.newLane(part, i, part.Lanes, texts, false)
				if err != nil {
					return err
				}
				holdings = append(holdings, holding[T]{l, texts, nil})
			}
		}
	}
	err := parallel.Do(ctx, len(holdings), e.Threads, func(ctx context.Context, i int) error {
		h := &holdings[i]
		// A fold keeps moments of the second degree, in which no row has a weight.
		h.folder = newFolder[T](h.origin, len(h.coders), len(h.Numbers), len(h.Factors) == 0 && (len(h.Numbers) == 0 || !e.higher))
		defer h.folder.flush()
		return h.run(ctx, h.folder.add)
	})
	if err != nil {
		return err
	}
	for _, h := range holdings {
		e.merge(h)
	}
	return nil
}

// merge adds a holding to its scan, in the scan's and the job's numbering.
func (e *evaluation[T]) merge(h holding[T]) {
	s, blocks := h.scan, h.folder.blocks
	renumber := func(c int, ids []int64) {
		for _, b := range blocks {
			for i, word := range b.words[c] {
				if word != query.Absent {
					b.words[c][i] = ids[word]
				}
			}
		}
	}
	var joined []int64
	if e.texts.Len() == 0 {
		e.texts = h.texts
	} else {
		joined = e.texts.Absorb(h.texts)
	}
	own := h.dictionaries()
	if h.first {
		s.dictionaries = own
	}
	for c, dictionary := range own {
		if c < len(s.Keys) && !table.Coded(s.Keys[c].Type) {
			continue
		} else if dictionary == nil && joined != nil {
			renumber(c, joined)
		} else if dictionary != nil && !h.first {
			renumber(c, s.dictionaries[c].Absorb(dictionary))
		}
	}
	if s.blocks = append(s.blocks, blocks...); !h.origin.padding {
		AddCensus(s.census.of(h.origin.Part), &h.sieve.census)
	}
}
