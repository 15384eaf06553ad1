//go:build linux

package main

import (
	"os"
	"strings"
	"testing"
)

// The journal was written by format 1, and must open in every later version. It has two
// jobs over the rows (y, x) = (1, 1), (3, 2), (4, 3), (8, 4): one done, and one that awaits a worker.
func TestJournalsKeepOpening(t *testing.T) {
	c := newCluster(t)
	if err := os.CopyFS(c.state, os.DirFS("testdata/journal-1")); err != nil {
		t.Fatal(err)
	}
	c.serve("--keep", "1000000h").hire(1, "")
	for id, want := range map[string]string{"qs3ykxacv6n2": "\nx,2.2,", "4vfqexz252yv": "\nx,1.7,"} {
		if got := c.client("jobs", "wait", id, "--format", "csv").output(); !strings.Contains(got, want) {
			t.Errorf("job %s gave %q, want %q", id, got, want)
		}
	}
}
