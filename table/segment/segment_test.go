package segment

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// A record is a row of the test's table. A negative key, a NaN and an empty text stand for missing values.
type record struct {
	key  int64
	x    float64
	text string
}

func (r record) String() string { return fmt.Sprintf("%d %x %q", r.key, r.x, r.text) }

func vectorsOf(records []record) []table.Vector {
	v := make([]table.Vector, 3)
	for c, kind := range []table.Type{table.Int, table.Float, table.Text} {
		v[c].Reset(kind, len(records))
	}
	v[2].Strings = v[2].Strings.Reuse()
	for i, r := range records {
		v[0].Ints[i], v[1].Floats[i], v[2].Codes[i] = r.key, r.x, v[2].Strings.Add([]byte(r.text))
		for c, missing := range []bool{r.key < 0, math.IsNaN(r.x), r.text == ""} {
			if missing {
				v[c].SetMissing(i)
			}
		}
	}
	return v
}

func load(t *Table, rows []Row) (records []record) {
	v := must(t.Load(rows, nil))
	for i := range rows {
		r := record{key: -1, x: math.NaN()}
		if v[0].Valid.Has(i) {
			r.key = v[0].Ints[i]
		}
		if v[1].Valid.Has(i) {
			r.x = v[1].Floats[i]
		}
		if v[2].Valid.Has(i) {
			r.text = string(v[2].Text(i))
		}
		records = append(records, r)
	}
	return records
}

func sorted(records []record) (lines []string) {
	for _, r := range records {
		lines = append(lines, r.String())
	}
	slices.Sort(lines)
	return lines
}

// change opens the table in a folder, and commits what edit does to it.
func change(t *testing.T, path string, edit func(*Table)) {
	t.Helper()
	started := must(Started(path))
	f := must(Open(t.Context(), path, func() {}))
	defer f.Close()
	stored := &proto.StoredTable{Columns: upTo(3), Source: &proto.Source{Columns: []*proto.Column{{Type: table.Int}, {Type: table.Float}, {Type: table.Text}}}}
	if AddIndex(stored, []uint32{0}); started {
		stored = must(f.Manifest()).Tables[0]
	}
	opened := f.Table(stored)
	edit(opened)
	if err := f.Commit(t.Context(), &proto.Maintained{}, []*Table{opened}); err != nil {
		t.Fatal(err)
	}
}

func insert(t *Table, records []record) {
	w := t.NewWriter(int64(len(records)))
	for batch := range slices.Chunk(records, 700) {
		must(0, w.Append(vectorsOf(batch), len(batch)))
	}
	must(0, w.Close())
}

func TestATableIsTheRowsPutInLessThoseTakenOut(t *testing.T) {
	for seed, keys := range []int64{3, 200, math.MaxInt64} {
		random, path := rand.New(rand.NewPCG(uint64(seed), 0)), t.TempDir()
		var want []record
		for step := range 40 {
			change(t, path, func(stored *Table) {
				added := make([]record, random.IntN(1<<random.IntN(12)))
				for i := range added {
					x := []float64{float64(random.IntN(4)), float64(random.IntN(1e6)) / 100, random.NormFloat64(), math.NaN(), math.Inf(1)}
					added[i] = record{random.Int64N(keys) - 1, x[random.IntN(1+step%len(x))], strings.Repeat("é", random.IntN(3))}
				}
				insert(stored, added)
				want = append(want, added...)
				random.Shuffle(len(want), func(i, j int) { want[i], want[j] = want[j], want[i] })
				gone := want[:len(want)*random.IntN(9)/8>>random.IntN(6)]
				if absent := must(stored.Delete(t.Context(), vectorsOf(gone), len(gone))); absent >= 0 {
					t.Fatalf("seed %d, step %d: %v was not found", seed, step, gone[absent])
				}
				want = want[len(gone):]
			})
			change(t, path, func(stored *Table) {
				var got []record
				for piece, err := range stored.All(1000) {
					got = append(got, load(stored, must(piece, err))...)
				}
				if !slices.Equal(sorted(got), sorted(want)) || stored.Len() != int64(len(want)) {
					t.Fatalf("seed %d, step %d: the table has %d rows that are not the %d wanted", seed, step, len(got), len(want))
				}
				sought := want[:min(len(want), 2)]
				matches := slices.DeleteFunc(slices.Clone(want), func(r record) bool {
					return r.key < 0 || !slices.ContainsFunc(sought, func(s record) bool { return s.key == r.key })
				})
				if found := load(stored, must(stored.Find(t.Context(), 0, vectorsOf(sought)[:1], false, math.MaxInt64))); !slices.Equal(sorted(found), sorted(matches)) {
					t.Fatalf("seed %d, step %d: the keys of %v found %d rows, want %d", seed, step, sought, len(found), len(matches))
				}
			})
		}
	}
}

func TestFilesStayFewAndDeletedRowsFreeTheirSpace(t *testing.T) {
	path := t.TempDir()
	var all []record
	for i := range int64(200) {
		all = append(all, record{i, 1, "a"}, record{i, 2, "a"}, record{i, 3, "a"})
		change(t, path, func(stored *Table) { insert(stored, all[3*i:]) })
	}
	for i := range all {
		if files := len(must(os.ReadDir(path))); files > 20 {
			t.Fatalf("there are %d files", files)
		} else if i < 100 {
			change(t, path, func(stored *Table) { must(stored.Delete(t.Context(), vectorsOf(all[i:i+1]), 1)) })
		}
	}
	change(t, path, func(stored *Table) { must(stored.Delete(t.Context(), vectorsOf(all[100:]), len(all)-100)) })
	if files := must(os.ReadDir(path)); len(files) != 2 {
		t.Errorf("an empty table has the files %v", files)
	}
}

func TestADeleteNamesTheFirstRowThatHasNoEqualLeft(t *testing.T) {
	a, b := record{1, 1, "a"}, record{1, 1, "b"}
	change(t, t.TempDir(), func(stored *Table) {
		insert(stored, []record{a, b, a})
		if absent := must(stored.Delete(t.Context(), vectorsOf([]record{a, a, b, a, b}), 5)); absent != 3 || stored.Len() != 3 {
			t.Errorf("row %d is absent, and %d are left", absent, stored.Len())
		}
	})
}

func TestEqualValuesOfAnyTypesHaveOneWord(t *testing.T) {
	whole := func(kind table.Type, x int64) *table.Vector { return &table.Vector{Type: kind, Ints: []int64{x}} }
	float := func(x float64) *table.Vector { return &table.Vector{Type: table.Float, Floats: []float64{x}} }
	digits := func(text string) *table.Vector {
		return &table.Vector{Type: table.BigInt, Codes: []int32{0}, Strings: &table.Strings{Offsets: []int32{0, int32(len(text))}, Bytes: []byte(text)}}
	}
	for i, pair := range [][2]*table.Vector{
		{whole(table.Int, 501), float(501)},
		{whole(table.Bool, 0), float(math.Copysign(0, -1))},
		{whole(table.Int, -7), digits("-7")},
		{float(1 << 70), digits("1180591620717411303424")},
		{whole(table.Date, -2), whole(table.Timestamp, -2*86400e6)},
		{whole(table.Date, 3), whole(table.TimestampNanos, 3*86400e9)},
	} {
		if a, b := word(pair[0], 0), word(pair[1], 0); a != b {
			t.Errorf("pair %d has the words %d and %d", i, a, b)
		}
	}
}

func TestWordsOfEveryWidthArePackedExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for width := range 65 {
		want := make([]int64, 1+random.IntN(300))
		for i := range want {
			want[i] = int64(random.Uint64()>>(64-width)) - 5
		}
		var p packed
		rest := p.read(append(appendPacked(nil, slices.Clone(want)), make([]byte, wordBytes)...))
		for i, x := range want {
			if p.at(i) != x || len(rest) != wordBytes {
				t.Fatalf("width %d: word %d is %d, want %d; %d bytes are left", width, i, p.at(i), x, len(rest))
			}
		}
	}
}
