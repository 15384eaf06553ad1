// Package tabletest reads sources back as text, for the tests of each format.
package tabletest

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// Missing is how a missing value is spelt.
const Missing = "∅"

// File writes a temporary file, and returns as much of its description as a catalog knows.
func File(t testing.TB, name string, contents []byte) *proto.Source {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return &proto.Source{Path: path, Size: info.Size(), ModifiedNanos: info.ModTime().UnixNano()}
}

// All asks for every column in its own type.
func All(s table.Source) (requests []table.Request) {
	for c, column := range s.Describe().Columns {
		requests = append(requests, table.Request{Column: c, Type: column.Type})
	}
	return requests
}

// Read spells the requested columns, reading so many splits in turn.
func Read(s table.Source, splits int, requests []table.Request) ([][]string, error) {
	columns := make([][]string, len(requests))
	for i := range splits {
		r, err := s.Read(table.Whole.Sub(i, splits), requests)
		if err != nil {
			return nil, err
		}
		viewer := table.NewViewer(requests)
		batch, err := r.Next()
		for ; err == nil; batch, err = r.Next() {
			viewer.View(batch)
			for c := range columns {
				columns[c] = appendSpelt(columns[c], &viewer.Vectors[c])
			}
		}
		if errors.Is(err, io.EOF) {
			err = nil
		}
		if err := errors.Join(err, r.Close()); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func appendSpelt(dst []string, v *table.Vector) []string {
	for i := range v.Len {
		switch {
		case !v.Valid.Has(i):
			dst = append(dst, Missing)
		case table.Coded(v.Type):
			dst = append(dst, string(v.Text(i)))
		case v.Type == table.Float:
			dst = append(dst, Float(v.Floats[i]))
		default:
			dst = append(dst, table.Spell(v.Type, v.Ints[i]))
		}
	}
	return dst
}

// Float spells a number as Read does.
func Float(x float64) string { return table.Spell(table.Float, table.FloatWord(x)) }

// Equal fails the test at the first value in which two tables differ.
func Equal(t testing.TB, got, want [][]string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d columns, want %d", len(got), len(want))
	}
	for c := range want {
		for i := range min(len(got[c]), len(want[c])) {
			if got[c][i] != want[c][i] {
				t.Fatalf("column %d, row %d: got %.80q, want %.80q", c, i, got[c][i], want[c][i])
			}
		}
		if len(got[c]) != len(want[c]) {
			t.Fatalf("column %d: got %d rows, want %d", c, len(got[c]), len(want[c]))
		}
	}
}
