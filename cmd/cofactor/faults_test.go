//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A phase is a moment in a job, told by an entry in the coordinator's log.
type phase struct {
	name, partition string
	reached         func(entry) bool
}

var phases = []phase{
	{"in the scan", "split", func(e entry) bool { return e.Of > 1 }},
	{"while shuffling", "hash", func(e entry) bool { return e.Task < e.Shuffles }},
	{"holding shuffled rows", "hash", func(e entry) bool { return e.Shuffles > 0 && e.Task >= e.Shuffles }},
}

// strike runs a job, and does harm when the victim starts a task in a phase. It
// tries again if the task got away, and checks the answer each time.
func (c *cluster) strike(job []string, want string, p phase, victim func() *process, harm, mend func(*process)) {
	c.t.Helper()
	for range 5 {
		w, earlier := victim(), len(c.coordinator.logged("job started", nil))
		client := c.client(append(job, "--partition", p.partition)...)
		eventually(c.t, "the job", func() bool { return len(c.coordinator.logged("job started", nil)) > earlier })
		id := c.coordinator.logged("job started", nil)[earlier].Job
		var tasks []entry
		eventually(c.t, "the victim's task", func() bool {
			tasks = c.coordinator.logged("task started", func(e entry) bool { return e.Job == id && e.Worker == w.Name && p.reached(e) })
			return len(tasks) > 0 || len(c.coordinator.logged("job ended", nil)) > earlier
		})
		harm(w)
		sameAnswer(c.t, client.output(), want)
		mend(w)
		c.leavesNothing()
		if len(tasks) > 0 && len(c.coordinator.logged("task started", func(e entry) bool { return e.Job == id && e.Of == tasks[0].Of })) > tasks[0].Of {
			return
		}
	}
	c.t.Fatal("no task ever had to run twice")
}

func TestJobsSurvive(t *testing.T) {
	folder, job := slowJob(t)
	job = slices.Clip(job)
	want := spawn(t, "", job...).output()

	for _, p := range phases {
		for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
			t.Run("a worker "+name+" "+p.name, func(t *testing.T) {
				c := newCluster(t).serve()
				c.hire(2, "", "--root", folder)
				c.strike(job, want, p, func() *process { return c.hire(1, "", "--root", folder) }, func(w *process) { w.signal(signal) }, func(w *process) {
					if w.signal(syscall.SIGCONT); signal == syscall.SIGSTOP {
						c.leavesNothing()
						w.kill()
					}
					c.coordinator.await("worker left", func(e entry) bool { return e.Worker == w.Name })
				})
			})
		}
	}

	t.Run("a worker cut off", func(t *testing.T) {
		c, far := networkedCluster(t)
		w := c.hire(1, far, "--listen", ":0", "--gossip", ":0")
		link := func(state string) func(*process) {
			return func(*process) { ip(t, "-n", far, "link", "set", "far", state) }
		}
		back := func() *process {
			eventually(t, "its return", func() bool {
				return strings.Count(c.client("workers").output(), "ready") == 3 && len(w.logged("coordinator found", nil)) == len(w.logged("coordinator gone", nil))+1
			})
			return w
		}
		for _, p := range phases {
			c.strike(job, want, p, back, link("down"), func(w *process) {
				c.leavesNothing()
				link("up")(w)
			})
		}
		// From the other workers alone.
		ip(t, "-n", far, "route", "add", "blackhole", "10.87.0.3")
		c.strike(job, want, phases[1], back, func(*process) {}, func(*process) {})
	})

	t.Run("a worker told to stop", func(t *testing.T) {
		c := newCluster(t).serve()
		c.hire(1, "")
		w := c.hire(1, "")
		client := c.client(append(job, "--partition", "split")...)
		c.coordinator.await("task started", func(e entry) bool { return e.Of > 1 && e.Worker == w.Name })
		w.signal(syscall.SIGTERM)
		if sameAnswer(t, client.output(), want); w.status() != 0 {
			t.Errorf("status %d", w.status())
		}
	})

	t.Run("all workers gone and later back", func(t *testing.T) {
		c := newCluster(t).serve()
		c.hire(2, "")
		client := c.client(append(job, "--partition", "hash")...)
		c.coordinator.await("task started", phases[1].reached)
		for _, w := range c.workers {
			w.signal(syscall.SIGKILL)
		}
		eventually(t, "a note", func() bool {
			return strings.Contains(client.said(), "waiting for a worker") || len(c.coordinator.logged("job ended", nil)) > 0
		})
		c.hire(1, "")
		sameAnswer(t, client.output(), want)
		c.leavesNothing()
	})

	for _, partition := range []string{"split", "hash"} {
		t.Run("the coordinator killed under "+partition, func(t *testing.T) {
			c := newCluster(t).serve()
			c.hire(2, "")
			slow := c.hire(1, "")
			client := c.client(append(job, "--partition", partition)...)
			sum := func(e entry) bool { return e.Of > 1 && e.Task >= e.Shuffles }
			c.coordinator.await("task started", func(e entry) bool { return sum(e) && e.Worker == slow.Name })
			if partition == "split" {
				slow.signal(syscall.SIGSTOP)
			}
			done := c.coordinator.await("task done", sum)
			c.coordinator.kill()
			slow.signal(syscall.SIGCONT)
			c.serve()
			sameAnswer(t, client.output(), want)
			if again := c.coordinator.logged("task started", func(e entry) bool { return sum(e) && e.Task == done.Task }); len(again) > 0 {
				t.Errorf("task %d was in the journal, and ran again", done.Task)
			}
			c.leavesNothing()
		})
	}

	t.Run("a worker that cannot write", func(t *testing.T) {
		c := newCluster(t).serve()
		c.hire(1, "")
		t.Setenv("TMPDIR", filepath.Join(c.state, "nowhere"))
		c.hire(1, "")
		sameAnswer(t, c.client(append(job, "--partition", "hash")...).output(), want)
		c.coordinator.await("task lost", nil)
	})

	t.Run("the client gone", func(t *testing.T) {
		c := newCluster(t).serve()
		client := c.client(job...)
		id := c.coordinator.await("job started", nil).Job
		client.kill()
		c.hire(2, "")
		sameAnswer(t, c.client("jobs", "wait", id, "--format", "json").output(), want)
		c.leavesNothing()
	})
}

func ip(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("ip", args...).CombinedOutput(); err != nil {
		t.Fatalf("ip %s: %s", args, out)
	}
}

// networkedCluster starts a coordinator and two workers in a network namespace,
// and returns another namespace whose link "far" leads there.
func networkedCluster(t *testing.T) (c *cluster, far string) {
	near, far := fmt.Sprint("cofactor-near-", os.Getpid()), fmt.Sprint("cofactor-far-", os.Getpid())
	for _, namespace := range []string{near, far} {
		if out, err := exec.Command("ip", "netns", "add", namespace).CombinedOutput(); err != nil {
			t.Skipf("network namespaces need root and iproute2: %v %s", err, out)
		}
		t.Cleanup(func() { ip(t, "netns", "delete", namespace) })
	}
	ip(t, "-n", near, "link", "add", "near", "type", "veth", "peer", "name", "far", "netns", far)
	for _, command := range []string{
		near + " address add 10.87.0.1/24 dev near", near + " address add 10.87.0.3/24 dev near", far + " address add 10.87.0.2/24 dev far",
		near + " link set lo up", near + " link set near up", far + " link set lo up", far + " link set far up",
	} {
		ip(t, strings.Fields("-n "+command)...)
	}
	c = newCluster(t)
	c.namespace, c.secret = near, newSecret(t)
	c.serve("--listen", "10.87.0.1:7070", "--gossip", "10.87.0.1:7946")
	c.hire(2, near, "--listen", "10.87.0.3:0", "--gossip", "10.87.0.1:0")
	return c, far
}

func newSecret(t *testing.T) []string {
	folder := filepath.Join(t.TempDir(), "secret")
	spawn(t, "", "secret", "--out", folder).output()
	return []string{"--secret", folder}
}
