// Package scratch makes files that vanish when they are closed, or the process ends.
package scratch

import (
	"errors"
	"fmt"
	"os"
)

// A File is a temporary file without a name, where the system allows that.
type File struct {
	*os.File
	named bool
}

// New returns an empty File in the temporary folder.
func New() (*File, error) {
	f, err := os.CreateTemp("", "cofactor-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file; set TMPDIR to a folder that can be written: %w", err)
	}
	return &File{f, os.Remove(f.Name()) != nil}, nil
}

// Close frees the disk.
func (f *File) Close() error {
	if f.named {
		return errors.Join(f.File.Close(), os.Remove(f.Name()))
	}
	return f.File.Close()
}
