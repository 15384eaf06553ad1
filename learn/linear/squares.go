package linear

import (
	"github.com/cofactor/cofactor/internal/dd"
	"github.com/cofactor/cofactor/internal/kernel"
)

// squares sums the upper triangle of weight·vvᵀ over many vectors v. Those that are
// mostly full wait in a batch for the dense kernel, which is several times faster.
type squares struct {
	sparse  kernel.Rows[dd.Float]
	dense   *kernel.Gram[dd.Float]
	batch   kernel.Rows[dd.Float]
	weights []dd.Float
}

func (s *squares) add(v vector, weight dd.Float) {
	size := s.sparse.Stride
	if 2*len(v) < size {
		for i, e := range v {
			row, times := s.sparse.Row(e.column), weight.Mul(e.value)
			for _, other := range v[i:] {
				row[other.column] = row[other.column].Add(times.Mul(other.value))
			}
		}
		return
	}
	if s.dense == nil {
		s.dense, s.batch = kernel.NewGram[dd.Float](size, size), kernel.NewRows[dd.Float](band, size)
	}
	row := s.batch.Row(len(s.weights))
	for _, e := range v {
		row[e.column] = e.value
	}
	if s.weights = append(s.weights, weight); len(s.weights) == band {
		s.flush()
	}
}

func (s *squares) flush() {
	s.dense.Add(s.batch, s.weights, len(s.weights))
	clear(s.batch.Data)
	s.weights = s.weights[:0]
}

func (s *squares) addTo(m kernel.Rows[dd.Float]) {
	if kernel.Add(m.Data, s.sparse.Data); s.dense == nil {
		return
	}
	s.flush()
	for i := range m.Stride {
		for j, row := i, m.Row(i); j < m.Stride; j++ {
			row[j] = row[j].Add(s.dense.At(i, j))
		}
	}
}
