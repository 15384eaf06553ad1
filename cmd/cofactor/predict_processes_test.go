//go:build linux

package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAClusterSavesAndPredicts(t *testing.T) {
	c, folder := newCluster(t).serve(), t.TempDir()
	c.hire(3, "")
	model, out := filepath.Join(folder, "model.json"), filepath.Join(folder, "out.csv")
	id := c.client("fit", "units ~ price*region | item", "--data", shopTables, "--from", shopJoin, "--where", "store <> 2 AND item <> 'A07'", "--detach").output()
	c.client("jobs", "wait", strings.TrimSpace(id), "--save", model).output()

	predict := []string{"predict", model, "--data", shopTables, "--keep", "day,item,region"}
	want, warned := succeed(t, predict...)
	if got := c.client(predict...); got.output() != want || got.said() != warned || warned == "" {
		t.Errorf("the cluster's rows differ, or it said %q for %q", got.said(), warned)
	}
	id = c.client(append(predict, "--detach")...).output()
	if c.client("jobs", "wait", strings.TrimSpace(id), "--out", out).output(); contents(t, out) != want {
		t.Error("the rows of a detached job differ")
	}
	if got := c.client("jobs", "wait", strings.TrimSpace(id), "--save", model); got.status() != failed || !strings.Contains(got.said(), "no model") {
		t.Errorf("saving a prediction gave %q", got.said())
	}
	c.leavesNothing()
}
