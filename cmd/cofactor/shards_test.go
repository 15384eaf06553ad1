package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// scanShards scans every shard of a job, each with another number of threads.
func scanShards(t *testing.T, n int, job ...string) (files []string) {
	t.Helper()
	for i := range n {
		files = append(files, filepath.Join(t.TempDir(), fmt.Sprint(i, ".cof")))
		if status, _, stderr := cofactor(t, append([]string{"scan", "--shard", fmt.Sprint(i, "/", n), "--threads", fmt.Sprint(1 + i), "--out", files[i]}, job...)...); status != 0 {
			t.Fatal(stderr)
		}
	}
	return files
}

// mergeAndFit returns what fitting the merged files prints, or else merge's error.
func mergeAndFit(t *testing.T, files []string, formula ...string) string {
	all := filepath.Join(t.TempDir(), "all.cof")
	if status, _, stderr := cofactor(t, append([]string{"merge", "--out", all}, files...)...); status != 0 {
		return stderr
	}
	_, stdout, stderr := cofactor(t, append([]string{"fit", "--summary", all}, formula...)...)
	return stdout + stderr
}

func TestShardsMergeToTheWhole(t *testing.T) {
	job := []string{"--job", "../../examples/shop/job.yaml"}
	files := scanShards(t, 3, job...)
	for _, formula := range [][]string{nil, {"price ~ 0 + C(stores.region, ref='west') + units"}} {
		_, want, _ := cofactor(t, append(append([]string{"fit"}, job...), formula...)...)
		if got := mergeAndFit(t, []string{files[2], files[0], files[1]}, formula...); !strings.HasPrefix(got, want) || want == "" {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	whole, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	other := scanShards(t, 3, append(job, "--where", "promo = 1")...)
	for want, given := range map[string][]string{
		"shard 2/3 is missing": files[:2],
		"are both shard 1/3":   {files[0], files[1], files[1]},
		"different jobs":       {files[0], files[1], other[2]},
		"damaged or cut short": {write(t, "cut.cof", string(whole[:len(whole)-1]))},
		"is in format 3":       {write(t, "new.cof", strings.Replace(string(whole), "\x02", "\x03", 1))},
		"not a file that scan": {job[1]},
	} {
		if got := mergeAndFit(t, given); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := mergeAndFit(t, files, "units ~ . - region"); !strings.Contains(got, "on 4 and 2,933 DF") {
		t.Errorf("a dot gave %q", got)
	}
	if got := mergeAndFit(t, files, "units ~ . + C(promo)"); !strings.Contains(got, "does not hold promo as a category") {
		t.Errorf("got %q", got)
	}
	if _, _, stderr := cofactor(t, "fit", "--summary", files[0]); !strings.Contains(stderr, "only shard 0/3") {
		t.Errorf("got %q", stderr)
	}
	if got := mergeAndFit(t, files, "--job", write(t, "job.yaml", "where: promo = 1\n")); !strings.Contains(got, "cannot differ") {
		t.Errorf("another condition gave %q", got)
	}
	data := write(t, "t.csv", "y\n1\n")
	if _, _, stderr := cofactor(t, "scan", "y ~ 1", "--data", data, "--out", data); !strings.Contains(stderr, "is not a matrix") {
		t.Errorf("writing over a table gave %q", stderr)
	}
}

func TestShardsThatGuessDifferently(t *testing.T) {
	text := []byte("y,fraction,word,note\n")
	for i := range 30_000 {
		text = fmt.Appendf(text, "%d,%v,%v,-\n", i%11, []any{i % 3, 0.5}[i/29_990], []any{i % 2, "x"}[i/29_990])
	}
	late, quoted := write(t, "t.csv", string(text)), write(t, "t.csv", strings.ReplaceAll(string(text), "-", `"`+strings.Repeat("-", 50)+"\n\""))
	for _, c := range []struct {
		formula, data string
		agree         bool
	}{{"y ~ C(fraction)", late, true}, {"y ~ C(word)", late, false}, {"y ~ I(word IS NULL)", quoted, false}} {
		_, want, warnings := cofactor(t, "fit", c.formula, "--data", c.data)
		if got := mergeAndFit(t, scanShards(t, 2, c.formula, "--data", c.data)); got != want+warnings && (c.agree || !strings.Contains(got, "--survey")) {
			t.Errorf("%s: got\n%s", c.formula, got)
		}
		if got := mergeAndFit(t, scanShards(t, 3, c.formula, "--data", c.data, "--survey")); got != want+warnings {
			t.Errorf("%s after a survey: got\n%s", c.formula, got)
		}
	}
}

func TestShardsOfAnEditedFileAreRefused(t *testing.T) {
	rows := strings.Repeat("1\n2\n", 50_000)
	before, copied, after := write(t, "t.csv", "y\n"+rows+"3\n"+rows), write(t, "t.csv", "y\n"+rows+"3\n"+rows), write(t, "t.csv", "y\n"+rows+"4\n"+rows)
	first := scanShards(t, 2, "y ~ 1", "--data", before)[0]
	for data, want := range map[string]string{copied: "200,001 rows", after: "different jobs"} {
		if got := mergeAndFit(t, []string{first, scanShards(t, 2, "y ~ 1", "--data", data)[1]}); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A file was written by each format, and must open in every later version.
func TestSavedMatricesKeepOpening(t *testing.T) {
	for file, job := range map[string][]string{"shop-1.cof": nil, "shop-2.cof": {"units ~ price * region + promo:rain", "--weights", "1 / price"}} {
		_, want, _ := cofactor(t, append([]string{"fit", "--job", "../../examples/shop/job.yaml"}, job...)...)
		if _, got, stderr := cofactor(t, "fit", "--summary", "testdata/"+file); got != want || got == "" {
			t.Errorf("%s gave\n%s%s", file, got, stderr)
		}
	}
}
