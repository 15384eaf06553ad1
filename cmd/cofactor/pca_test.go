package main

import (
	"encoding/json"
	"math"
	"path/filepath"
	"strings"
	"testing"
)

func TestPCAInEachFormat(t *testing.T) {
	// The columns are orthogonal, with variances 4/3 and 12.
	data := write(t, "t.csv", "a,b\n0,7\n2,7\n0,13\n2,13\n")
	_, stdout, stderr := cofactor(t, "pca", "~ .", "--data", data, "--rank", "1", "--format", "json")
	var got struct {
		Variances, Shares, Means []float64
		Components               [][]float64
	}
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || len(got.Variances) != 1 ||
		math.Abs(got.Variances[0]-12)+math.Abs(got.Shares[0]-.9)+math.Abs(got.Components[0][1]-1) > 1e-12 || got.Means[1] != 10 {
		t.Errorf("%v: %s%s", err, stdout, stderr)
	}
	for format, want := range map[string]string{"csv": "component,variance,share,a,b\nPC1,", "text": "Cumulative share    0.9000  1.0000\n"} {
		if _, stdout, _ := cofactor(t, "pca", "~ .", "--data", data, "--format", format); !strings.Contains(stdout, want) {
			t.Errorf("got %q, want %q in it", stdout, want)
		}
	}
}

func TestWhatPCAAndSelectRefuse(t *testing.T) {
	data, matrix := write(t, "t.csv", "y,x,g\n1,1,a\n3,2,b\n4,2,b\n"), filepath.Join(t.TempDir(), "t.cof")
	if status, _, stderr := cofactor(t, "scan", "y ~ x + g", "--data", data, "--out", matrix); status != 0 {
		t.Fatal(stderr)
	}
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"pca", "y ~ x", "--data", data}, misused, "have no label"},
		{[]string{"pca", "~ .", "--data", data}, failed, "g is a category"},
		{[]string{"pca", "~ .", "--summary", matrix}, failed, "g is a category"},
		{[]string{"pca", "~ x", "--data", data, "--rank", "-1"}, misused, "--rank"},
		{[]string{"pca", "~ x", "--data", data, "--where", "x > 5"}, failed, "no rows"},
		{[]string{"pca", "~ x", "--data", data, "--summary", matrix}, misused, "reads no table"},
		{[]string{"select", "~ x", "--data", data}, misused, "needs a label"},
		{[]string{"select", "y ~ x", "--method", "both"}, misused, "best, forward, backward"},
		{[]string{"select", "--summary", matrix, "--criterion", "cv"}, misused, "cross-validation cannot be had"},
	} {
		if status, stdout, stderr := cofactor(t, c.args...); status != c.status || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("%q: status %d and %q, want %d and %q", c.args, status, stderr, c.status, c.want)
		}
	}
}
