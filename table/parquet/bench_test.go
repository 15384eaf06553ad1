package parquet

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/cofactor/cofactor/table"
	"github.com/cofactor/cofactor/table/internal/tabletest"
)

// BenchmarkRead sums a column of doubles with this reader, and with parquet-go's pages.
func BenchmarkRead(b *testing.B) {
	const rows = 1 << 20
	for _, c := range []struct {
		name     string
		encoding encoding.Encoding
		distinct int
	}{{"plain", &pq.Plain, 1 << 53}, {"dictionary", &pq.RLEDictionary, 1000}} {
		r, values, want := rand.New(rand.NewPCG(1, 0)), make([]pq.Value, rows), 0.0
		for i := range values {
			x := float64(r.IntN(c.distinct)) / 3
			values[i], want = pq.ValueOf(x), want+x
		}
		node := pq.Optional(pq.Encoded(pq.Leaf(pq.DoubleType), c.encoding))
		s := must(Inspect(table.Disk, tabletest.File(b, "t.parquet", write(node, values, pq.Compression(&pq.Snappy), pq.PageBufferSize(1<<20)))))
		run := func(name string, sum func(table.Source) float64) {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				b.SetBytes(8 * rows)
				b.ReportAllocs()
				for b.Loop() {
					if got := sum(s); got != want {
						b.Fatalf("got %v, want %v", got, want)
					}
				}
			})
		}
		run("cofactor", sumBatches)
		run("parquet-go", sumPages)
	}
}

func sumBatches(s table.Source) (sum float64) {
	r, viewer := must(s.Read(table.Whole, tabletest.All(s))), table.NewViewer(tabletest.All(s))
	for {
		batch, err := r.Next()
		if errors.Is(err, io.EOF) {
			return must(sum, r.Close())
		}
		viewer.View(must(batch, err))
		for _, x := range viewer.Vectors[0].Floats {
			sum += x
		}
	}
}

func sumPages(s table.Source) (sum float64) {
	file := must(os.Open(s.Describe().Path))
	pages := must(pq.OpenFile(file, s.Describe().Size)).Root().Column("a").Pages()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return must(sum, errors.Join(pages.Close(), file.Close()))
		}
		if data := must(page, err).Data(); page.Dictionary() == nil {
			for _, x := range data.Double() {
				sum += x
			}
		} else {
			entries := page.Dictionary().Page().Data()
			doubles := entries.Double()
			for _, i := range data.Int32() {
				sum += doubles[i]
			}
		}
		pq.Release(page)
	}
}
