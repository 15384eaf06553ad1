// Package catalog finds tables by name among files and folders, and opens them.
package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
	"github.com/cofactor/cofactor/table/csv"
	"github.com/cofactor/cofactor/table/parquet"
)

// A Catalog lists tables. None is opened until it is asked for.
type Catalog struct {
	paths map[string][]string
	na    []string

	mu     sync.Mutex
	opened map[*proto.Source]table.Source
}

// New lists the tables in data, each a folder, a file or NAME=FILE. na gives
// the spellings of a missing value in CSV; with none, the default rule holds.
func New(data, na []string) (*Catalog, error) {
	c := &Catalog{paths: map[string][]string{}, na: na, opened: map[*proto.Source]table.Source{}}
	named := map[string][]string{}
	for _, entry := range data {
		name, path := SplitName(entry, "")
		if strings.Contains(path, "://") {
			scheme, _, _ := strings.Cut(path, "://")
			return nil, fmt.Errorf("--data: %s:// sources are not supported yet; give CSV or Parquet files", scheme)
		}
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("--data: there is no file or folder %s", path)
		case err != nil:
			return nil, fmt.Errorf("--data: %w", err)
		case name != "":
			add(named, name, path)
		case !info.IsDir():
			name, _ = describe(path)
			add(c.paths, name, path)
		default:
			if err := c.addFolder(path); err != nil {
				return nil, fmt.Errorf("--data: %w", err)
			}
		}
	}
	for name, paths := range named {
		c.paths[name] = paths
	}
	return c, nil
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

func add(paths map[string][]string, name, path string) {
	if path = filepath.Clean(path); !slices.Contains(paths[name], path) {
		paths[name] = append(paths[name], path)
	}
}

func (c *Catalog) addFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if name, d := describe(path); d.Format != proto.Format_FORMAT_UNSPECIFIED && !strings.HasPrefix(entry.Name(), ".") {
			add(c.paths, name, path)
		}
	}
	return err
}

var (
	compressions = map[string]proto.Compression{".gz": proto.Compression_COMPRESSION_GZIP, ".zst": proto.Compression_COMPRESSION_ZSTD}
	formats      = map[string]proto.Format{".csv": proto.Format_FORMAT_CSV, ".tsv": proto.Format_FORMAT_CSV, ".parquet": proto.Format_FORMAT_PARQUET}
)

// describe reads a table's name and format off its file name.
func describe(path string) (string, *proto.Source) {
	name, d := filepath.Base(path), &proto.Source{Path: path}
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
	return name, d
}

// Names returns the tables' names, sorted.
func (c *Catalog) Names() []string {
	names := make([]string, 0, len(c.paths))
	for name := range c.paths {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// Inspect describes one of the tables that Names lists.
func (c *Catalog) Inspect(name string) (*proto.Source, error) {
	paths := c.paths[name]
	if len(paths) > 1 {
		return nil, fmt.Errorf("table %s could be %s; choose with --data %s=%s", name, strings.Join(paths, " or "), name, paths[0])
	}
	info, err := os.Stat(paths[0])
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("table %s must be one regular file, which %s is not", name, paths[0])
	}
	_, d := describe(paths[0])
	d.Size, d.ModifiedNanos = info.Size(), info.ModTime().UnixNano()
	var source table.Source
	if d.Format == proto.Format_FORMAT_PARQUET {
		source, err = parquet.Inspect(d)
	} else {
		d.Format = proto.Format_FORMAT_CSV
		source, err = csv.Inspect(d, c.na)
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opened[d] = source
	return d, nil
}

// Open is like the function Open, but reuses what Inspect has already read.
func (c *Catalog) Open(d *proto.Source) table.Source {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opened[d] == nil {
		c.opened[d] = Open(d)
	}
	return c.opened[d]
}

// Open returns the table that d describes.
func Open(d *proto.Source) table.Source {
	if d.Format == proto.Format_FORMAT_PARQUET {
		return parquet.Open(d)
	}
	return csv.Open(d)
}
