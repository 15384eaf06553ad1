//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// noisyTable writes a table of so many rows.
func noisyTable(t *testing.T, seed uint64, rows int) string {
	t.Helper()
	random, text := rand.New(rand.NewPCG(seed, 0)), []byte("y,x,g\n")
	for i := range rows {
		text = fmt.Appendf(text, "%.3f,%.3f,g%d\n", random.NormFloat64(), random.Float64(), i%4)
	}
	return write(t, "t.csv", string(text))
}

// killAt kills a process some time after it has made a file in a folder, unless it ends first.
func killAt(t *testing.T, folder string, delay time.Duration, args ...string) {
	t.Helper()
	before, _ := filepath.Glob(filepath.Join(folder, "*"))
	p := spawn(t, "", args...)
	eventually(t, "a new file", func() bool {
		now, _ := filepath.Glob(filepath.Join(folder, "*"))
		select {
		case <-p.ended:
			return true
		default:
			return !slices.Equal(now, before)
		}
	})
	time.Sleep(delay)
	p.kill()
}

func TestAKilledUpdateLeavesTheOldStateOrTheNew(t *testing.T) {
	state, first, second := filepath.Join(t.TempDir(), "state"), noisyTable(t, 1, 20_000), noisyTable(t, 2, 20_000)
	files := [2]string{first, second}
	wants := [2]map[string][2]float64{estimates(t, "fit", "y ~ x + g", "--data", first), estimates(t, "fit", "y ~ x + g", "--data", second)}
	killAt(t, state, 0, "update", state, "y ~ x + g", "--data", first)
	estimates(t, "update", state, "y ~ x + g", "--data", first)
	// The delay grows until an update outlives it, and then shrinks, so the kills gather about the commit.
	now, delay := 0, time.Millisecond
	for range 24 {
		killAt(t, state, delay, "update", state, "--insert", "t="+files[1-now], "--delete", "t="+files[now])
		switch got := estimates(t, "update", state); {
		case sameEstimates(got, wants[now]):
			delay += delay / 2
		case sameEstimates(got, wants[1-now]):
			now, delay = 1-now, delay*3/4
		default:
			t.Fatalf("after %v the fit is %v, which is neither of %v", delay, got, wants)
		}
	}
	got := estimates(t, "update", state, "--insert", "t="+files[1-now], "--delete", "t="+files[now])
	if !sameEstimates(got, wants[1-now]) {
		t.Errorf("the fit is %v, want %v", got, wants[1-now])
	}
	cofactor(t, "update", state, "--delete", "t="+files[1-now])
	if left, _ := os.ReadDir(state); len(left) != 2 {
		t.Errorf("with no rows, the state still has the files %v", left)
	}
}

func TestUpdatesAtOnceTakeTurns(t *testing.T) {
	state, data := filepath.Join(t.TempDir(), "state"), noisyTable(t, 1, 20_000)
	estimates(t, "update", state, "y ~ x + g", "--data", data)
	var inserts, deletes []*process
	for range 4 {
		inserts = append(inserts, spawn(t, "", "update", state, "--insert", "t="+noisyTable(t, 2, 1000)))
		deletes = append(deletes, spawn(t, "", "update", state, "--delete", "t="+data))
	}
	refusals := 0
	for i := range inserts {
		if inserts[i].output(); deletes[i].status() == failed && strings.Contains(deletes[i].said(), "no row left") {
			refusals++
		}
	}
	if rows := estimates(t, "update", state)[""][0]; rows != 4000 || refusals != 3 {
		t.Errorf("there are %v rows, and %d deletes of the same rows were refused", rows, refusals)
	}
}

func TestAClusterDoesOnlyTheFirstScan(t *testing.T) {
	c, state, job := newCluster(t).serve(), filepath.Join(t.TempDir(), "state"), shopFolder+"/job.yaml"
	c.hire(1, "")
	want := estimates(t, "fit", "--job", job)
	got := parseEstimates(t, c.client("update", state, "--job", job, "--format", "json").output())
	if _, jobs, _ := cofactor(t, "jobs", "--coordinator", c.coordinator.Listen); !sameEstimates(got, want) || !strings.Contains(jobs, "scan") {
		t.Errorf("got %v, want %v; the jobs are %s", got, want, jobs)
	}
	c.coordinator.kill()
	got = parseEstimates(t, c.client("update", state, "--insert", "sales="+shopFolder+"/sales.csv", "--format", "json").output())
	if got[""][0] != 2*want[""][0] {
		t.Errorf("there are %v rows, want twice %v", got[""][0], want[""][0])
	}
}
