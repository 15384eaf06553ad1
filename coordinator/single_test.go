package coordinator

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestSinglePrecision(t *testing.T) {
	type row struct{ Y, A, B, Total, Tenth float32 }
	rows, r := make([]row, 500), rand.New(rand.NewPCG(1, 1))
	for i := range rows {
		a, b := float32(r.NormFloat64()), float32(r.NormFloat64())
		rows[i] = row{a + float32(r.NormFloat64()), a, b, a + b, float32(i%5) / 10}
	}
	path := filepath.Join(t.TempDir(), "t.parquet")
	if err := parquet.WriteFile(path, rows); err != nil {
		t.Fatal(err)
	}
	got := fit(t, Job{Formula: "y ~ a + b + total", Where: "tenth <= 0.3 AND tenth NOT IN (0.1)", Data: []string{path}})
	if c := got.Coefficients; got.Rows.Int64() != 300 || c[1].Aliased || c[2].Aliased || !c[3].Aliased {
		t.Errorf("%v rows and %+v, want 300 rows and the total aliased", got.Rows, c)
	}
}
