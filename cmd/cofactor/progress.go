package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// showProgress returns a function that draws a bar, or nil if stderr is no
// terminal, and one that takes the bar away. A quick job shows none.
func showProgress(stderr io.Writer) (progress func(share float64), hide func()) {
	if file, ok := stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil, func() {}
	}
	const steps = 1000
	start, bar := time.Now(), progressbar.NewOptions(steps, progressbar.OptionSetWriter(stderr),
		progressbar.OptionSetDescription("Reading"), progressbar.OptionThrottle(100*time.Millisecond))
	shown := false
	progress = func(share float64) {
		if time.Since(start) > 300*time.Millisecond {
			shown = bar.Set(min(steps-1, int(share*steps))) == nil
		}
	}
	return progress, func() {
		if shown {
			_ = bar.Clear() // The terminal has gone.
		}
	}
}
