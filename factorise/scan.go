package factorise

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/keys"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/query"
	"github.com/cofactor/cofactor/table"
)

// A scan is a table as the join sees it. Nodes that see a table alike share one.
type scan[T kernel.Real] struct {
	*proto.Scan
	parts  Input
	census census

	// The first lane sets the pilots, and the others wait for it.
	pilots  []float64
	piloted chan struct{}

	// Of a held scan.
	blocks []*block[T]
	levels []*keys.Dictionary
}

// A lane reads one split of a scan as blocks.
type lane[T kernel.Real] struct {
	*scan[T]
	first  bool
	lanes  int
	origin *origin
	sieve  sieve

	program *query.Program
	filter  query.Evaluator
	// The keys, the categories and the numbers, and their values in this batch.
	columns []query.Evaluator
	vectors []*table.Vector
	rounded []query.Evaluator // For each key, its floats if they may have lost digits.
	row     int64             // The first of this batch.

	coders []coder
	block  block[T]
	rows   []int32
	floats []float64
}

// newLane returns lane i of n over a part. It numbers text keys by texts, to which it adds unless that is closed.
func (s *scan[T]) newLane(part *Part, i, n int, texts *keys.Dictionary, closed bool) (*lane[T], error) {
	described := part.Source.Describe()
	l := &lane[T]{scan: s, first: i == 0 && part == s.parts[0], lanes: n, origin: &origin{part, part.Split.Sub(i, n)}, program: query.NewProgram(described)}
	var errs []error
	add := func(e query.Evaluator, err error) { l.columns, errs = append(l.columns, e), append(errs, err) }
	l.rounded = make([]query.Evaluator, len(s.Keys))
	for k, key := range s.Keys {
		add(l.program.Key(int(key.Column), key.Type), nil)
		l.coders = append(l.coders, coder{dictionary: texts, closed: closed})
		if column := described.Columns[key.Column]; column.Type == table.Float && column.Rounded {
			l.rounded[k] = l.program.Key(int(key.Column), table.Float)
		}
	}
	for _, text := range s.Categories {
		add(l.program.Value(text))
		l.coders = append(l.coders, coder{dictionary: keys.NewDictionary(), levels: keys.NewIndex(1, 0)})
	}
	for _, text := range s.Numbers {
		add(l.program.Number(text))
	}
	if s.Filter != "" {
		var err error
		l.filter, err = l.program.Condition(s.Filter)
		errs = append(errs, err)
	}
	l.vectors = make([]*table.Vector, len(l.columns))
	l.block = block[T]{origin: l.origin, numbers: make([][]T, len(s.Numbers))}
	l.sieve.census.MissingByTerm = make([]int64, len(s.Numbers)+len(s.Categories))
	return l, errors.Join(errs...)
}

// Requests returns the columns of a source that a scan reads.
func Requests(source table.Source, described *proto.Scan) ([]table.Request, error) {
	part := &Part{Source: source, Split: table.Whole}
	l, err := (&scan[float64]{Scan: described, parts: Input{part}}).newLane(part, 0, 1, nil, false)
	return l.program.Requests(), err
}

// levels returns the dictionary of each category.
func (l *lane[T]) levels() (levels []*keys.Dictionary) {
	for _, c := range l.coders[len(l.Keys):] {
		levels = append(levels, c.dictionary)
	}
	return levels
}

// run hands each block to emit, which must not keep or change it.
func (l *lane[T]) run(ctx context.Context, emit func(*block[T]) error) error {
	piloted := sync.OnceFunc(func() { close(l.piloted) })
	if l.first {
		defer piloted()
	}
	step := blockRows
	if len(l.columns) > 32 {
		step /= 4
	}
	return Read(ctx, l.origin.Source, l.Source, l.origin.split, l.program, func(n int, share float64) error {
		for c, column := range l.columns {
			l.vectors[c] = column()
		}
		keep := l.sift(n)
		if l.first && l.row == 0 {
			l.choosePilots(keep, n)
			piloted()
		}
		if err := l.checkKeys(keep); err != nil {
			return err
		}
		select {
		case <-l.piloted:
		case <-ctx.Done():
			return ctx.Err()
		}
		for from := 0; from < n; from += step {
			if err := l.cut(keep, from, min(n, from+step), emit); err != nil {
				return err
			}
		}
		l.row += int64(n)
		l.origin.Progress(share / float64(l.lanes))
		return nil
	})
}

func (l *lane[T]) numbers() []*table.Vector { return l.vectors[len(l.coders):] }

// choosePilots takes each number's median over a few rows: kept ones if it can.
// Being a value of the column, it turns a constant into exactly zero.
func (l *lane[T]) choosePilots(keep table.Bitmap, n int) {
	if len(l.Pilots) > 0 {
		return
	}
	for j, v := range l.numbers() {
		usable := keep
		if keep.Count(n) == 0 {
			usable = v.Valid
		}
		var sample []float64
		for i := 0; i < n; i++ {
			if x := v.Floats[i]; usable.Has(i) && x-x == 0 {
				sample, i = append(sample, x), i+n/32
			}
		}
		if slices.Sort(sample); len(sample) > 0 {
			l.pilots[j] = sample[len(sample)/2]
		}
	}
}

// checkKeys refuses a key that is too long for the float that it was read as.
func (l *lane[T]) checkKeys(keep table.Bitmap) error {
	for k, floats := range l.rounded {
		if floats == nil {
			continue
		}
		v := floats()
		for i, x := range v.Floats {
			if math.Abs(x) >= 1<<53 && v.Valid.Has(i) && keep.Has(i) {
				return fmt.Errorf("%s: key %s holds %g, which is too long to compare exactly in a column that has fractions or exponents; write the keys as plain digits",
					l.origin.locate(l.row+int64(i)), l.origin.Source.Describe().Columns[l.Keys[k].Column].Name, x)
			}
		}
	}
	return nil
}

// cut emits the kept rows among some of this batch.
func (l *lane[T]) cut(keep table.Bitmap, from, to int, emit func(*block[T]) error) error {
	var rows []int32
	if keep != nil {
		if l.rows = keep.Rows(l.rows[:0], from, to); len(l.rows) == 0 {
			return nil
		} else if len(l.rows) < to-from {
			rows = l.rows
		}
	}
	if l.fill(from, to, rows) {
		return emit(&l.block)
	}
	var sound, faulty []int32
	var terms, places []int64
	for row := from; row < to; row++ {
		term := slices.IndexFunc(l.vectors[len(l.Keys):], func(v *table.Vector) bool {
			return v.Type == table.Float && !kernel.Finite(v.Floats[row:row+1])
		})
		if keep.Has(row) && term < 0 {
			sound = append(sound, int32(row))
		} else if keep.Has(row) {
			faulty, terms, places = append(faulty, int32(row)), append(terms, int64(term)), append(places, l.row+int64(row))
		}
	}
	l.fill(from, to, faulty)
	l.block.words, l.block.faulty = append(l.block.words, terms, places), true
	for _, column := range l.block.numbers {
		clear(column)
	}
	if err := emit(&l.block); err != nil || sound == nil {
		return err
	}
	l.fill(from, to, sound)
	return emit(&l.block)
}

// fill makes a block of rows from to to, or of the given rows if there are any,
// and reports whether all its terms are finite.
func (l *lane[T]) fill(from, to int, rows []int32) bool {
	b, finite := &l.block, true
	if b.rows, b.words, b.faulty = to-from, b.words[:0], false; rows != nil {
		b.rows = len(rows)
	}
	for c := range l.coders {
		v := l.vectors[c]
		b.words = append(b.words, l.coders[c].code(v, from, to, rows))
		if c >= len(l.Keys) && v.Type == table.Float {
			finite = kernel.Finite(choose(&l.floats, v.Floats, from, to, rows)) && finite
		}
	}
	for j, v := range l.numbers() {
		b.numbers[j] = memory.Resize(b.numbers[j], b.rows)
		finite = kernel.Shift(b.numbers[j], choose(&l.floats, v.Floats, from, to, rows), l.pilots[j]) && finite
	}
	return finite
}
