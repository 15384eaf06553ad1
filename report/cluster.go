package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/cofactor/cofactor/proto"
)

// Workers writes a cluster's workers.
func Workers(w io.Writer, format Format, workers []*proto.WorkerInfo) error {
	type worker struct {
		Name    string   `json:"name"`
		Address string   `json:"address"`
		State   string   `json:"state"`
		Threads uint32   `json:"threads"`
		Memory  int64    `json:"memory"`
		Tasks   uint32   `json:"tasks"`
		Roots   []string `json:"roots"`
	}
	all, rows := []worker{}, [][]string{{"name", "address", "state", "threads", "memory", "tasks", "roots"}}
	for _, info := range workers {
		one := worker{info.Name, info.Address, "ready", info.Threads, info.Memory, info.Running, append([]string{}, info.Roots...)}
		if info.Draining {
			one.State = "draining"
		}
		all = append(all, one)
		rows = append(rows, []string{one.Name, one.Address, one.State, fmt.Sprint(one.Threads), humanize.Bytes(uint64(one.Memory)), fmt.Sprint(one.Tasks), strings.Join(one.Roots, " ")})
	}
	return writeList(w, format, all, rows)
}

// Jobs writes a cluster's jobs.
func Jobs(w io.Writer, format Format, jobs []*proto.Status) error {
	type job struct {
		ID        string  `json:"id"`
		State     string  `json:"state"`
		Progress  float64 `json:"progress"`
		Submitted string  `json:"submitted"`
		Seconds   float64 `json:"seconds"`
		Command   string  `json:"command"`
		Formula   string  `json:"formula"`
	}
	all, rows := []job{}, [][]string{{"id", "state", "progress", "submitted", "seconds", "command", "formula"}}
	for _, s := range jobs {
		submitted := time.Unix(0, s.SubmittedNanos)
		one := job{s.Id, s.State.Word(), s.Progress, submitted.UTC().Format(time.RFC3339), time.Since(submitted).Seconds(), s.Command, s.Formula}
		if s.EndedNanos != 0 {
			one.Seconds = time.Duration(s.EndedNanos - s.SubmittedNanos).Seconds()
		}
		if s.State == proto.State_STATE_DONE {
			one.Progress = 1
		}
		all = append(all, one)
		rows = append(rows, []string{one.ID, one.State, fmt.Sprintf("%.0f%%", 100*one.Progress), one.Submitted, fmt.Sprintf("%.1f", one.Seconds), one.Command, one.Formula})
	}
	return writeList(w, format, all, rows)
}

func writeList(w io.Writer, format Format, all any, rows [][]string) error {
	switch format {
	case JSON:
		return writeJSON(w, all)
	case CSV:
		return writeCSV(w, rows)
	}
	var b strings.Builder
	align(&b, rows, len(rows[0]))
	_, err := io.WriteString(w, b.String())
	return err
}
