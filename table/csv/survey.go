package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/internal/kernel"
	"github.com/cofactor/cofactor/internal/memory"
	"github.com/cofactor/cofactor/internal/parallel"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// A survey gathers what the values of some columns say about their types.
type survey struct {
	source  source
	split   table.Split
	columns []int
	seen    []evidence
	parsers []kernel.Parser
	ints    []int64
	// multiline is set if some row, in any column, has a line break inside quotes.
	multiline bool
}

type evidence struct {
	kind table.Type
	// What the rule for a bare NA asks.
	other, empty bool // Whether some value is no capital code, and some field is empty.
	bareNA       *sighting
	// Numbers and dates, words that resemble them, and other words.
	values, lookalikes, words int64
	firstWord                 *sighting
	// Digits with a leading zero. If there are more than a stray few, the column holds codes.
	padded int64
}

type sighting struct {
	offset int64
	text   string
}

func newSurvey(s source, split table.Split, columns []int) *survey {
	return &survey{source: s, split: split, columns: columns, seen: make([]evidence, len(columns)), parsers: make([]kernel.Parser, len(columns))}
}

// add looks at the next run of rows.
func (v *survey) add(rows *records) error {
	run, err := rows.next(1024)
	if err != nil {
		return err
	}
	v.multiline = v.multiline || bytes.Count(run.text[run.ends[0]+1:run.ends[len(run.ends)-1]], []byte("\n")) >= run.rows
	v.ints = memory.Resize(v.ints, run.rows)
	for k, c := range v.columns {
		e, f := &v.seen[k], run.column(c)
		var odd []int32
		if e.kind >= table.Float {
			odd = v.parsers[k].Reals(memory.Cast[float64](v.ints), &f)
		} else {
			odd = v.parsers[k].Ints(v.ints, &f)
		}
		for _, i := range odd {
			e.see(f.At(int(i)), rows.base+int64(f.Ends[int(i)*f.Stride])+1, v.source.Csv.Na)
		}
		if plain := int64(f.N - len(odd)); plain > 0 && v.source.Csv.Na == nil {
			e.merge(&evidence{kind: table.Int, other: true, values: plain})
		} else if plain > 0 { // Any of them may be a spelling of missing.
			for i := range f.N {
				if len(odd) > 0 && int(odd[0]) == i {
					odd = odd[1:]
				} else {
					e.see(f.At(i), 0, v.source.Csv.Na)
				}
			}
		}
	}
	return nil
}

func (e *evidence) see(field []byte, offset int64, na []string) {
	text, quoted := unquote(field)
	switch {
	case len(text) == 0:
		e.empty = true
	case !quoted && string(text) == "NA":
		if e.bareNA == nil {
			e.bareNA = &sighting{offset: offset}
		}
	case spellsMissing(text, quoted, nil):
	case !quoted && len(text) >= 2 && len(text) <= 3 && !bytes.ContainsFunc(text, func(c rune) bool { return c < 'A' || c > 'Z' }):
	default:
		e.other = true
	}
	kind := parse(field, na).kind
	e.kind = widen(e.kind, kind)
	switch {
	case kind == table.Null:
		return
	case kind != table.Text:
		e.values++
		return
	case len(bytes.Trim(text, "0123456789")) == 0:
		e.padded++
	case resemblesValue(text):
		e.lookalikes++
	default:
		e.words++
	}
	if e.firstWord == nil {
		e.firstWord = &sighting{offset, string(text[:min(len(text), 40)])}
	}
}

// otherDate matches a date that is not in ISO 8601: 31/12/2024, 31 Dec 2024 or December 31, 2024.
var otherDate = regexp.MustCompile(`(?i)^(\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d|\d\d?[ -]` + month + `,?[ -]\d\d(\d\d)?|` + month + ` \d\d?,? \d{4})( \d.*)?$`)

const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`

// resemblesValue reports whether text is digits and the signs that people write among them.
func resemblesValue(text []byte) bool {
	return bytes.ContainsAny(text, "0123456789") && len(bytes.Trim(text, "0123456789.,'+-−/: \u00a0\u202f%$€£()")) == 0
}

func (e *evidence) merge(later *evidence) {
	e.kind = widen(e.kind, later.kind)
	e.padded, e.other, e.empty = e.padded+later.padded, e.other || later.other, e.empty || later.empty
	e.values, e.lookalikes, e.words = e.values+later.values, e.lookalikes+later.lookalikes, e.words+later.words
	if e.bareNA == nil {
		e.bareNA = later.bareNA
	}
	if e.firstWord == nil {
		e.firstWord = later.firstWord
	}
}

// describe writes the conclusions into d. They are settled if the survey was whole.
func (v *survey) describe(d *proto.Source, whole bool) {
	for k, c := range v.columns {
		e, column := &v.seen[k], d.Columns[c]
		column.Type, column.Settled, column.Doubt, column.BareNa = e.kind, whole, "", proto.BareNa_BARE_NA_MISSING
		if column.Misread = false; e.kind != table.Text {
			continue
		}
		dated := e.firstWord != nil && otherDate.MatchString(e.firstWord.text)
		if dated || e.firstWord != nil && 1000*e.padded <= e.values && e.values+e.lookalikes > e.words {
			column.Misread = dated || e.values >= 30*(e.lookalikes+e.words)
			column.Doubt = fmt.Sprintf("%s holds %q", v.source.place(e.firstWord.offset), e.firstWord.text)
		}
		switch {
		case d.Csv.Na != nil || e.other:
		case !whole:
			column.BareNa = proto.BareNa_BARE_NA_UNDECIDED
		case e.empty:
			column.BareNa = proto.BareNa_BARE_NA_TEXT
		case e.bareNA != nil:
			column.Problem = fmt.Sprintf("%s: NA in column %s could be a code, like its other values, or a missing value; "+
				"say which with --na '' (a code) or --na NA (missing)", v.source.place(e.bareNA.offset), column.Name)
		}
	}
}

func (s source) Survey(ctx context.Context, columns []int, threads int) (*proto.Source, error) {
	s.Source = protobuf.CloneOf(s.Source)
	parts := make([]*survey, threads)
	look := func(ctx context.Context, i int) error {
		parts[i] = newSurvey(s, table.Whole.Sub(i, threads), columns)
		return s.eachRun(ctx, parts[i].split, parts[i].add)
	}
	err := parallel.Do(ctx, threads, threads, look)
	if errors.Is(err, table.ErrStale) {
		if err = s.findCuts(ctx, 1, 1); err == nil {
			err = parallel.Do(ctx, threads, threads, look)
		}
	} else if err == nil && len(s.Csv.Cuts) == 0 && !s.compressed() && slices.ContainsFunc(parts, func(v *survey) bool { return v.multiline }) {
		err = s.findCuts(ctx, 1, 1) // The survey's own cuts were safe, but a reader's need not be.
	}
	if err != nil {
		return nil, err
	}
	for _, part := range parts[1:] {
		for k := range columns {
			parts[0].seen[k].merge(&part.seen[k])
		}
	}
	parts[0].describe(s.Source, true)
	return s.Source, nil
}

// eachRun calls step, which takes rows, until it returns an error or io.EOF.
func (s source) eachRun(ctx context.Context, split table.Split, step func(*records) error) error {
	rows, err := s.records(split, chunkBytes)
	if err != nil {
		return err
	}
	for err == nil {
		if err = ctx.Err(); err == nil {
			err = step(rows)
		}
	}
	if closed := rows.in.Close(); closed != nil || errors.Is(err, io.EOF) {
		return closed
	}
	return err
}
