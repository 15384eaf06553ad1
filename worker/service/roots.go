package service

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table/catalog"
)

// roots holds the folders that a worker may read under, by their absolute paths
// with and without symbolic links. No path, and no link, leads out of one.
type roots map[string]*os.Root

func openRoots(folders []string) (roots, error) {
	r := roots{}
	for _, folder := range folders {
		root, err := os.OpenRoot(folder)
		if err != nil {
			return nil, fmt.Errorf("--root: %w", err)
		}
		path, err := filepath.Abs(folder)
		resolved, failed := filepath.EvalSymlinks(path)
		if err := errors.Join(err, failed); err != nil {
			return nil, fmt.Errorf("--root: %w", err)
		}
		r[path], r[resolved] = root, root
	}
	return r, nil
}

func (r roots) paths() []string { return slices.Sorted(maps.Keys(r)) }

// within applies an operation to a path, in the outermost root that it is under.
func within[T any](r roots, path string, operate func(*os.Root, string) (T, error)) (none T, err error) {
	for _, folder := range r.paths() {
		if relative, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(relative) {
			return operate(r[folder], relative)
		}
	}
	return none, errors.New("it is not under a --root")
}

func (r roots) open(path string) (*os.File, error) {
	return within(r, path, func(root *os.Root, name string) (*os.File, error) {
		if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() { // Opening a pipe would block.
			return nil, errors.New("it is not a regular file")
		}
		return root.Open(name)
	})
}

// list takes what it may not read for absent.
func (r roots) list(path string) *proto.Listing {
	stat := func(path string) (fs.FileInfo, error) { return within(r, path, (*os.Root).Stat) }
	readDir := func(path string) ([]fs.DirEntry, error) {
		return within(r, path, func(root *os.Root, name string) ([]fs.DirEntry, error) {
			return fs.ReadDir(root.FS(), filepath.ToSlash(name))
		})
	}
	listing, err := catalog.List(stat, readDir, path)
	if err != nil {
		return &proto.Listing{}
	}
	return listing
}
