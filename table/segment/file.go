package segment

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"

	"github.com/edsrzf/mmap-go"
	"github.com/zeebo/xxh3"

	"github.com/cofactor/cofactor/proto"
)

var le = binary.LittleEndian

// wordBytes is the size of a block's checksum, and of the offset of its end.
const wordBytes = 8

// A file is a [proto.BlockFile] that is mapped when it is first read. Each block
// is checked as it is read, so damage is found without reading the rest.
type file struct {
	*proto.BlockFile
	path string

	once  sync.Once
	bytes mmap.MMap
	err   error
}

func damaged(path string) error {
	return fmt.Errorf("%s is damaged or cut short; restore the state from a copy, or start it again", path)
}

// check finds a file that is missing, or not of its size.
func (f *file) check() error {
	info, err := os.Stat(f.path)
	if err != nil {
		return fmt.Errorf("the state is damaged: %w", err)
	} else if info.Size() != f.Size {
		return damaged(f.path)
	}
	return nil
}

func (f *file) open() {
	var handle *os.File
	if handle, f.err = os.Open(f.path); f.err == nil {
		f.bytes, f.err = mmap.MapRegion(handle, int(f.Size), mmap.RDONLY, 0, 0)
		f.err = errors.Join(f.err, handle.Close())
	}
}

// block returns block i, followed by at least a word of padding.
func (f *file) block(i int) ([]byte, error) {
	if f.once.Do(f.open); f.err != nil {
		return nil, f.err
	}
	ends := f.bytes[len(f.bytes)-wordBytes*int(f.Blocks):]
	from, to := uint64(0), le.Uint64(ends[wordBytes*i:])
	if i > 0 {
		from = le.Uint64(ends[wordBytes*(i-1):])
	}
	if to > uint64(len(f.bytes)) || to < wordBytes || from > to-wordBytes ||
		checksum(f.BlockFile, i, f.bytes[from:to-wordBytes]) != le.Uint64(f.bytes[to-wordBytes:]) {
		return nil, damaged(f.path)
	}
	return f.bytes[from:to], nil
}

func checksum(f *proto.BlockFile, i int, block []byte) uint64 {
	return xxh3.Hash(block) ^ (f.Seed + uint64(i))
}

func (f *file) close() error {
	if f.bytes == nil {
		return nil
	}
	return f.bytes.Unmap()
}

// A fileWriter writes a file. Its first failure is reported by finish.
type fileWriter struct {
	*proto.BlockFile
	handle *os.File
	out    *bufio.Writer
	ends   []byte
}

// newFileWriter starts a file for about so many rows.
func newFileWriter(path string, number uint64, rows int) (*fileWriter, error) {
	handle, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	// Large writes let the system cache a large file in huge pages, which are cheap to map.
	out := bufio.NewWriterSize(handle, min(max(wordBytes*rows, 1<<16), 2<<20))
	return &fileWriter{BlockFile: &proto.BlockFile{Number: number, Seed: rand.Uint64()}, handle: handle, out: out}, err
}

// add writes a block, and returns its memory for the next.
func (w *fileWriter) add(block []byte) []byte {
	block = le.AppendUint64(block, checksum(w.BlockFile, int(w.Blocks), block))
	_, _ = w.out.Write(block) // Flush returns the error.
	w.Size, w.Blocks = w.Size+int64(len(block)), w.Blocks+1
	w.ends = le.AppendUint64(w.ends, uint64(w.Size))
	return block[:0]
}

// finish makes the file readable, but not yet durable.
func (w *fileWriter) finish() error {
	_, _ = w.out.Write(w.ends) // Flush returns the error.
	w.Size += int64(len(w.ends))
	return w.out.Flush()
}
