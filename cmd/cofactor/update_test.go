package main

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const shopFolder = "../../examples/shop"

// estimates runs a command that must succeed, and returns its estimates and their errors by term, and its rows.
func estimates(t *testing.T, args ...string) map[string][2]float64 {
	t.Helper()
	status, stdout, stderr := cofactor(t, append(args, "--format", "json")...)
	if status != 0 {
		t.Fatalf("%q: status %d: %s", args, status, stderr)
	}
	return parseEstimates(t, stdout)
}

func parseEstimates(t *testing.T, output string) map[string][2]float64 {
	t.Helper()
	var fit struct {
		Rows         float64
		Coefficients []struct {
			Term     string
			Estimate float64
			StdError float64 `json:"std_error"`
		}
	}
	if err := json.Unmarshal([]byte(output), &fit); err != nil {
		t.Fatal(err)
	}
	terms := map[string][2]float64{"": {fit.Rows}}
	for _, c := range fit.Coefficients {
		terms[c.Term] = [2]float64{c.Estimate, c.StdError}
	}
	return terms
}

func sameEstimates(a, b map[string][2]float64) bool {
	return maps.EqualFunc(a, b, func(x, y [2]float64) bool {
		return math.Abs(x[0]-y[0])+math.Abs(x[1]-y[1]) <= 1e-9*(math.Abs(y[0])+y[1])
	})
}

// oldState returns a copy of a state of shop's job in format 1. Some items and sales
// were deleted from it and inserted again, so it has graves.
func oldState(t *testing.T) string {
	t.Helper()
	state := filepath.Join(t.TempDir(), "state")
	if err := os.CopyFS(state, os.DirFS("testdata/state-1")); err != nil {
		t.Fatal(err)
	}
	return state
}

func TestAStateInTheFirstFormatStillWorks(t *testing.T) {
	state, job := oldState(t), shopFolder+"/job.yaml"
	if got, want := estimates(t, "update", state), estimates(t, "fit", "--job", job); !sameEstimates(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	// This goes through every index, and through the graves.
	items, err := os.ReadFile(shopFolder + "/items.csv")
	if err != nil {
		t.Fatal(err)
	}
	gone := write(t, "items.csv", strings.Join(strings.Split(string(items), "\n")[:4], "\n"))
	estimates(t, "update", state, "--delete", "items="+gone)
	for _, name := range []string{"sales", "stores", "weather"} {
		change := name + "=" + filepath.Join(shopFolder, name+".csv")
		estimates(t, "update", state, "--insert", change)
		estimates(t, "update", state, "--delete", change)
	}
	if got, want := estimates(t, "update", state), estimates(t, "fit", "--job", job, "--where", "item > 'A03'"); !sameEstimates(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestANewerOrDamagedStateIsRefusedByName(t *testing.T) {
	files, err := os.ReadDir("testdata/state-1")
	if err != nil {
		t.Fatal(err)
	}
	// Deleting all the rows reads the first page of every segment, and the graves.
	var changes []string
	for _, name := range []string{"sales", "items", "stores", "weather"} {
		changes = append(changes, "--delete", name+"="+filepath.Join(shopFolder, name+".csv"))
	}
	refused := func(name string, harm func([]byte) []byte, want string) {
		state := oldState(t)
		path := filepath.Join(state, name)
		contents, err := os.ReadFile(path)
		if err != nil || os.WriteFile(path, harm(contents), 0o600) != nil {
			t.Fatal("cannot change", path)
		}
		if status, stdout, stderr := cofactor(t, append([]string{"update", state}, changes...)...); status != failed || stdout != "" || !strings.Contains(stderr, path+want) {
			t.Errorf("%s: status %d and %q", name, status, stderr)
		}
	}
	refused("cofactor.state", func(b []byte) []byte { b[8]++; return b }, " is in format 2, and this cofactor reads format 1")
	for _, file := range files {
		if file.Name() != "cofactor.lock" {
			refused(file.Name(), func(b []byte) []byte { b[12] ^= 4; return b }, " is damaged")
			refused(file.Name(), func(b []byte) []byte { return b[:len(b)/2] }, " is damaged")
		}
	}
}

func TestUpdateRefuses(t *testing.T) {
	state, data := oldState(t), write(t, "t.csv", "y,x\n1,1\n3,2\n2,4\n")
	absent, job := filepath.Join(t.TempDir(), "absent"), shopFolder+"/job.yaml"
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{nil, misused, "needs the folder of a state"},
		{[]string{"y ~ x"}, misused, "needs the folder of a state"},
		{[]string{absent}, failed, "there is no state in"},
		{[]string{absent, "y ~ z", "--data", data}, failed, "there is no column z"},
		{[]string{filepath.Dir(data), "y ~ x", "--data", data}, failed, "holds other files, and is not a state"},
		{[]string{data, "y ~ x", "--data", data}, failed, "is a file"},
		{[]string{state, "--insert", data}, misused, "TABLE=FILE"},
		{[]string{state, "--insert", "sales=" + absent}, failed, absent},
		{[]string{state, "--vcov", "hc1"}, misused, "robust errors, --by, --test and cross-validation cannot be had"},
		{[]string{absent, "y ~ x", "--data", data, "--by", "x"}, misused, "robust errors, --by"},
		{[]string{state, "--insert", "sales=" + shopFolder + "/sales.csv", "--l1-ratio", "1"}, misused, "need --penalty"},
		{[]string{state, "--where", "units > 1"}, misused, "cannot differ"},
		{[]string{state, "--job", job, "--insert", "sales=" + data}, misused, "already has a state"},
	} {
		if status, stdout, stderr := cofactor(t, append([]string{"update"}, c.args...)...); status != c.status || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("%q: status %d and %q, want %d and %q", c.args, status, stderr, c.status, c.want)
		}
	}
	// The state is as it was, and a penalty can be chosen now.
	if got, want := estimates(t, "update", state, "--penalty", "0.1"), estimates(t, "fit", "--job", job, "--penalty", "0.1"); !sameEstimates(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if left, _ := os.ReadDir(filepath.Dir(data)); len(left) != 1 {
		t.Errorf("a folder that is not a state now holds %v", left)
	} else if _, err := os.Stat(absent); err == nil {
		t.Error("a start that failed left a folder")
	}
}

func TestAFormulaDoesNotReplaceAState(t *testing.T) {
	state, data := oldState(t), write(t, "t.csv", "y,x\n1,1\n3,2\n2,4\n")
	_, want, _ := cofactor(t, "update", state)
	if status, _, stderr := cofactor(t, "update", state, "y ~ x", "--data", data); status != misused || !strings.Contains(stderr, "already has a state") {
		t.Errorf("status %d and %q", status, stderr)
	}
	if _, got, _ := cofactor(t, "update", state); got != want || got == "" {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStateSavesItsModel(t *testing.T) {
	folder := t.TempDir()
	state, model := filepath.Join(folder, "state"), filepath.Join(folder, "m.json")
	succeed(t, "update", state, "y ~ x", "--data", write(t, "t.csv", "y,x\n1,1\n3,2\n"))
	succeed(t, "update", state, "--insert", "t="+write(t, "t.csv", "y,x\n2,3\n"), "--save", model)
	if got, _ := succeed(t, "predict", model, "--data", write(t, "t.csv", "x\n4\n")); got != "prediction\n3\n" {
		t.Errorf("got %q", got)
	}
}
