package main

import (
	"path/filepath"
	"strings"
	"testing"
)

const shopJob = "../../examples/shop/job.yaml"

func TestASummaryHoldsAnInteractionInAnyOrder(t *testing.T) {
	matrix := filepath.Join(t.TempDir(), "m.cof")
	succeed(t, "scan", "units ~ price * region * C(promo)", "--job", shopJob, "--out", matrix)
	const formula = "units ~ C(promo) * region + C(promo):region:price"
	want, _ := succeed(t, "fit", formula, "--job", shopJob)
	if got, _ := succeed(t, "fit", formula, "--summary", matrix); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestABadHeldOutRowIsNamed(t *testing.T) {
	data := write(t, "t.csv", "y,x\n1,1\n3,2\n2,4\n0,9\n")
	if _, _, stderr := cofactor(t, "fit", "log(y) ~ x", "--data", data, "--test", "x = 9"); !strings.Contains(stderr, "line 5: log(y) is infinite") {
		t.Errorf("got %q", stderr)
	}
}

func TestExplainTakesAJobFileOfFit(t *testing.T) {
	job := write(t, "job.yaml", "formula: y ~ x\nvcov: hc1\ndata: "+write(t, "t.csv", "y,x\n1,1\n3,2\n2,4\n")+"\n")
	if got, _ := succeed(t, "explain", "--job", job); !strings.Contains(got, "Join: 3 rows") {
		t.Errorf("got %q", got)
	}
	if status, _, _ := cofactor(t, "scan", "--job", job, "--out", filepath.Join(t.TempDir(), "m.cof")); status != misused {
		t.Errorf("scan gave status %d", status)
	}
}
