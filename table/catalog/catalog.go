// Package catalog finds tables by name among files and folders, and opens them.
package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cofactor/cofactor/proto"
)

// A Catalog lists tables. None is opened.
type Catalog struct{ files map[string][]*proto.Source }

// A Lister says what is at a path.
type Lister func(path string) (*proto.Listing, error)

// New lists the tables in data, each a folder, a file or NAME=FILE. What is not
// on this machine is sought by elsewhere, which may be nil.
func New(data []string, elsewhere Lister) (*Catalog, error) {
	c, named := &Catalog{map[string][]*proto.Source{}}, map[string][]*proto.Source{}
	for _, entry := range data {
		name, path := SplitName(entry, "")
		if scheme, _, ok := strings.Cut(path, "://"); ok {
			return nil, fmt.Errorf("--data: %s:// sources are not supported yet; give CSV or Parquet files", scheme)
		}
		listing, err := List(os.Stat, os.ReadDir, path)
		where, remote := "", false
		if err == nil && len(listing.Files) == 0 && elsewhere != nil {
			here := listing
			if listing, err = elsewhere(path); !listing.GetFound() {
				listing = here
			}
			where, remote = ", here or under any worker's --root", true
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("--data: %w", err)
		case !listing.Found:
			return nil, fmt.Errorf("--data: there is no file or folder %s%s", path, where)
		case listing.Folder && name != "":
			return nil, fmt.Errorf("table %s must be one regular file, which %s is not", name, path)
		}
		for _, file := range listing.Files {
			if file.Path = filepath.Clean(path); listing.Folder {
				file.Path = filepath.Join(path, filepath.Base(file.Location))
			}
			if !remote {
				file.Location = ""
			}
			if own := describe(file); name == "" {
				add(c.files, own, file)
			} else {
				add(named, name, file)
			}
		}
	}
	maps.Copy(c.files, named)
	return c, nil
}

// List lists a file, or the files in a folder that are named as tables are. One
// that is not a regular file has a negative size.
func List(stat func(string) (fs.FileInfo, error), readDir func(string) ([]fs.DirEntry, error), path string) (*proto.Listing, error) {
	info, err := stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &proto.Listing{}, nil
	} else if err != nil {
		return nil, err
	}
	listing, paths := &proto.Listing{Found: true, Folder: info.IsDir()}, []string{path}
	if listing.Folder {
		entries, err := readDir(path)
		if err != nil {
			return nil, err
		}
		paths = nil
		for _, entry := range entries {
			d := &proto.Source{Path: entry.Name()}
			if describe(d); d.Format != proto.Format_FORMAT_UNSPECIFIED && !strings.HasPrefix(entry.Name(), ".") {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
	}
	for _, path := range paths {
		file := &proto.Source{Location: path, Size: -1}
		if info, err := stat(path); err == nil && info.Mode().IsRegular() {
			file.Size, file.ModifiedNanos = info.Size(), info.ModTime().UnixNano()
		}
		listing.Files = append(listing.Files, file)
	}
	return listing, nil
}

// SplitName cuts NAME=PATH in two. Anything else is all path, as is the name of a
// file in folder.
func SplitName(entry, folder string) (name, path string) {
	name, path, found := strings.Cut(entry, "=")
	if _, err := os.Stat(filepath.Join(folder, entry)); !found || err == nil || strings.ContainsAny(name, `/\`) {
		return "", entry
	}
	return name, path
}

func add(files map[string][]*proto.Source, name string, file *proto.Source) {
	if !slices.ContainsFunc(files[name], func(other *proto.Source) bool { return other.Path == file.Path }) {
		files[name] = append(files[name], file)
	}
}

var (
	compressions = map[string]proto.Compression{".gz": proto.Compression_COMPRESSION_GZIP, ".zst": proto.Compression_COMPRESSION_ZSTD}
	formats      = map[string]proto.Format{".csv": proto.Format_FORMAT_CSV, ".tsv": proto.Format_FORMAT_CSV, ".parquet": proto.Format_FORMAT_PARQUET}
)

// describe reads a table's format off its file name, and returns its name.
func describe(d *proto.Source) string {
	name := filepath.Base(d.Path)
	if compression, ok := compressions[strings.ToLower(filepath.Ext(name))]; ok {
		name, d.Compression = strings.TrimSuffix(name, filepath.Ext(name)), compression
	}
	d.Format = formats[strings.ToLower(filepath.Ext(name))]
	name = strings.TrimSuffix(name, filepath.Ext(name))
	if d.Format == proto.Format_FORMAT_PARQUET {
		for _, codec := range []string{".snappy", ".zstd", ".gz", ".gzip", ".lz4", ".brotli"} {
			name = strings.TrimSuffix(name, codec)
		}
	}
	return name
}

// Names returns the tables' names, sorted.
func (c *Catalog) Names() []string { return slices.Sorted(maps.Keys(c.files)) }

// Find returns the file of one of the tables that Names lists.
func (c *Catalog) Find(name string) (*proto.Source, error) {
	var paths []string
	for _, file := range c.files[name] {
		paths = append(paths, file.Path)
	}
	if len(paths) > 1 {
		return nil, fmt.Errorf("table %s could be %s; choose with --data %s=%s", name, strings.Join(paths, " or "), name, paths[0])
	} else if c.files[name][0].Size < 0 {
		return nil, fmt.Errorf("table %s must be one regular file, which %s is not", name, paths[0])
	}
	return c.files[name][0], nil
}
