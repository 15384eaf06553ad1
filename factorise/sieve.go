package factorise

import (
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// A sieve narrows down the rows of a batch, and counts those it drops.
type sieve struct {
	census proto.Census
	rows   int
	keep   table.Bitmap // Nil while all are kept.

	own, scratch table.Bitmap
}

// require drops the rows that valid does not mark, and returns how many that was.
func (s *sieve) require(valid table.Bitmap) int64 {
	if valid == nil {
		return 0
	}
	if s.keep == nil {
		s.own = s.own.Full(s.rows)
		s.keep = s.own
	}
	before := s.keep.Count(s.rows)
	s.keep.And(valid)
	return int64(before - s.keep.Count(s.rows))
}

// lacking counts the kept rows that valid does not mark.
func (s *sieve) lacking(valid table.Bitmap) int64 {
	if valid == nil {
		return 0
	}
	s.scratch = s.scratch.Full(s.rows)
	s.scratch.And(s.keep)
	s.scratch.And(valid)
	return int64(s.keep.Count(s.rows) - s.scratch.Count(s.rows))
}

// sift evaluates this batch, and returns the rows that pass the filters and miss no value.
func (l *lane[T]) sift(n int) table.Bitmap {
	for c, column := range l.columns {
		l.vectors[c] = column()
	}
	s, terms := &l.sieve, l.vectors[len(l.Keys):]
	if l.Gaps {
		terms = terms[:len(terms)-len(l.Factors)]
	}
	s.rows, s.keep = n, nil
	s.census.Read += int64(n)
	for _, filter := range l.filters {
		v := filter()
		s.scratch = s.scratch.Full(n)
		for i, x := range v.Ints {
			s.scratch[i>>3] &^= byte(^x&1) << (i & 7)
		}
		s.census.Filtered += s.require(s.scratch) + s.require(v.Valid)
	}
	for t, v := range terms {
		s.census.MissingByTerm[t] += s.lacking(v.Valid)
	}
	for _, v := range terms {
		s.census.Missing += s.require(v.Valid)
	}
	for k, key := range l.Keys {
		if !key.Optional {
			s.require(l.vectors[k].Valid)
		}
	}
	return s.keep
}
