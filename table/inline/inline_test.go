package inline

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// The rows come in pieces that end within a byte, and only the second has gaps.
func sample(pieces ...int) (d *proto.Source, want []string) {
	d = New("sample", []*proto.Column{{Name: "n", Type: table.Int}, {Name: "x", Type: table.Float}, {Name: "s", Type: table.Text}})
	for piece, rows := range pieces {
		vectors := []*table.Vector{{}, {}, {}}
		for c, v := range vectors {
			v.Reset(d.Columns[c].Type, rows)
		}
		n, x, s := vectors[0], vectors[1], vectors[2]
		s.Strings = s.Strings.Reuse()
		for i := range rows {
			row := len(want)
			n.Ints[i], x.Floats[i], s.Codes[i] = 1<<62+int64(row), float64(row)/4, s.Strings.Add([]byte("word"[:row%5]))
			if piece == 1 && row%4 < 3 {
				vectors[row%4].SetMissing(i)
			}
			want = append(want, spell(vectors, i))
		}
		Append(d, vectors, rows)
	}
	return d, want
}

func spell(vectors []*table.Vector, i int) (row string) {
	for _, v := range vectors {
		switch {
		case !v.Valid.Has(i):
			row += "NA "
		case v.Type == table.Text:
			row += fmt.Sprintf("%q ", v.Text(i))
		case v.Type == table.Float:
			row += fmt.Sprint(v.Floats[i], " ")
		default:
			row += fmt.Sprint(v.Ints[i], " ")
		}
	}
	return row
}

func TestEverySplitLoadsWhatWasAppended(t *testing.T) {
	d, want := sample(5, 13, 0, 9)
	for count := 1; count <= 30; count++ {
		var got []string
		for index := range count {
			from, to := table.Split{Index: index, Count: count}.Range(d.Rows)
			vectors := []*table.Vector{{}, {}, {}}
			for c, v := range vectors {
				Load(v, d, c, d.Columns[c].Type, int(from), int(to))
			}
			for i := range int(to - from) {
				got = append(got, spell(vectors, i))
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("in %d splits:\n got %q\nwant %q", count, got, want)
		}
	}
}

func TestAReaderGivesItsSplitInBatches(t *testing.T) {
	d, _ := sample(40_000)
	split := table.Split{Index: 1, Count: 2}
	reader, err := Open(d).Read(split, []table.Request{{Column: 1, Type: table.Float}, {Column: 0, Type: table.Float}})
	row := 20_000
	for err == nil {
		var batch arrow.RecordBatch
		if batch, err = reader.Next(); err != nil {
			break
		}
		for i, x := range batch.Column(0).(*array.Float64).Float64Values() {
			if n := batch.Column(1).(*array.Float64).Value(i); x != float64(row)/4 || n != float64(1<<62+row) {
				t.Fatalf("row %d is %v, %v", row, x, n)
			}
			row++
		}
	}
	if !errors.Is(err, io.EOF) || row != 40_000 || reader.Progress() != 1 {
		t.Errorf("it ends at row %d with %v", row, err)
	}
	if place := Open(d).Locate(split, 2); place != "sample, row 20003" {
		t.Errorf("the place is %q", place)
	}
}
