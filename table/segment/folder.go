package segment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/cofactor/cofactor/proto"
)

const (
	lockName     = "cofactor.lock"
	manifestName = "cofactor.state"
	draftName    = manifestName + ".new"
	blocksSuffix = ".blocks"
)

// A Folder is a state's files, locked against other processes. Nothing that is
// written counts before [Folder.Commit], and [Folder.Close] removes the rest.
type Folder struct {
	Path string
	lock *flock.Flock
	// The files numbered from first on are this process's.
	first     uint64
	committed bool
	syncs     errgroup.Group

	mu      sync.Mutex
	next    uint64
	files   map[uint64]*file
	writers map[*fileWriter]bool
}

// Started reports whether there is a state at path. It is an error if there is
// anything else but an empty folder, or what an unfinished start has left.
func Started(path string) (bool, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err == nil && !info.IsDir() {
		return false, fmt.Errorf("%s is a file, and a state is a folder", path)
	}
	entries, err := os.ReadDir(path)
	locked := false
	for _, entry := range entries {
		if locked = locked || entry.Name() == lockName; entry.Name() == manifestName {
			return true, nil
		}
	}
	if len(entries) > 0 && !locked {
		return false, fmt.Errorf("%s holds other files, and is not a state", path)
	}
	return false, err
}

// Open locks a folder, which it makes if need be. If it must wait, it says so first.
func Open(ctx context.Context, path string, waiting func()) (*Folder, error) {
	if _, err := Started(path); err != nil {
		return nil, err
	} else if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	f := &Folder{Path: path, first: 1, files: map[uint64]*file{}, writers: map[*fileWriter]bool{}}
	f.lock = flock.New(filepath.Join(path, lockName), flock.SetPermissions(0o644))
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		waiting()
		_, err = f.lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	if err != nil {
		return nil, err
	}
	numbers, err := f.numbers()
	if err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	for _, number := range numbers {
		f.first = max(f.first, number+1)
	}
	f.next = f.first
	return f, nil
}

// numbers lists the block files that are there.
func (f *Folder) numbers() (numbers []uint64, err error) {
	entries, err := os.ReadDir(f.Path)
	for _, entry := range entries {
		if number, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), blocksSuffix), 10, 63-placeBits); err == nil && entry.Name() == filepath.Base(f.pathOf(number)) {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

func (f *Folder) pathOf(number uint64) string {
	return filepath.Join(f.Path, fmt.Sprintf("%06d%s", number, blocksSuffix))
}

// Table opens one of the manifest's tables, or a new one.
func (f *Folder) Table(stored *proto.StoredTable) *Table {
	t := &Table{StoredTable: stored, folder: f}
	for _, s := range stored.Segments {
		t.segments = append(t.segments, &segment{s, f.file(s.File)})
	}
	return t
}

func (f *Folder) file(described *proto.BlockFile) *file {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files[described.Number] == nil {
		f.files[described.Number] = &file{BlockFile: described, path: f.pathOf(described.Number)}
	}
	return f.files[described.Number]
}

func (f *Folder) create(rows int) (*fileWriter, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w, err := newFileWriter(f.pathOf(f.next), f.next, rows)
	if err != nil {
		return nil, err
	}
	f.next, f.writers[w] = f.next+1, true
	return w, nil
}

// finish completes a file. It reaches the disk while the work goes on.
func (f *Folder) finish(w *fileWriter) (*file, error) {
	err, handle := w.finish(), w.handle
	f.syncs.Go(func() error { return errors.Join(handle.Sync(), handle.Close()) })
	f.mu.Lock()
	delete(f.writers, w)
	f.mu.Unlock()
	return f.file(w.BlockFile), err
}

// Commit makes m the manifest, with these tables as they are after their changes.
// Their rows must not be read again.
func (f *Folder) Commit(ctx context.Context, m *proto.Maintained, tables []*Table) error {
	m.Tables = nil
	for _, t := range tables {
		if err := t.settle(ctx); err != nil {
			return err
		}
		m.Tables = append(m.Tables, t.StoredTable)
	}
	draft := filepath.Join(f.Path, draftName)
	// The files must have their names on disk before a manifest that lists them has its own.
	if err := errors.Join(writeManifest(draft, m), f.syncs.Wait(), f.sync(), ctx.Err()); err != nil {
		return err
	} else if err := os.Rename(draft, filepath.Join(f.Path, manifestName)); err != nil {
		return err
	}
	if f.committed = true; f.sync() == nil { // Otherwise a power cut could bring back the old manifest.
		needed := map[uint64]bool{}
		for _, file := range filesOf(m) {
			needed[file.Number] = true
		}
		f.sweep(func(number uint64) bool { return !needed[number] })
	}
	return nil
}

// sync makes the folder's names durable, which Windows does unasked.
func (f *Folder) sync() error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// sweep unmaps every file, and removes some. What it cannot remove, the next commit will.
func (f *Folder) sweep(remove func(number uint64) bool) {
	for _, file := range f.files {
		_ = file.close()
	}
	clear(f.files)
	numbers, _ := f.numbers()
	for _, number := range numbers {
		if remove(number) {
			_ = os.Remove(f.pathOf(number))
		}
	}
}

// Close drops what was not committed, and unlocks the folder.
func (f *Folder) Close() {
	_ = f.syncs.Wait() // A commit has reported it, and otherwise it does not matter.
	for w := range f.writers {
		_ = w.handle.Close()
	}
	f.sweep(func(number uint64) bool { return !f.committed && number >= f.first })
	_ = f.lock.Close() // The end of the process does the same.
}
