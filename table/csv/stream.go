package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
)

// A stream is the uncompressed text of a range of a file.
type stream struct {
	io.Reader
	file     table.File
	path     string
	raw      countingReader
	from, to int64
	stop     func()
}

type countingReader struct {
	io.Reader
	count atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

func (s source) compressed() bool { return s.Compression != proto.Compression_COMPRESSION_NONE }

func (s source) stream(from, to int64) (*stream, error) {
	file, err := s.store(s.Source)
	if err != nil {
		return nil, err
	}
	in := &stream{file: file, path: s.Path, from: from, to: to, stop: func() {}}
	in.raw.Reader = io.NewSectionReader(file, from, to-from)
	switch in.Reader = &in.raw; {
	case from == to:
	case s.Compression == proto.Compression_COMPRESSION_GZIP:
		in.Reader, err = gzip.NewReader(&in.raw)
	case s.Compression == proto.Compression_COMPRESSION_ZSTD:
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(&in.raw, zstd.WithDecoderConcurrency(1)); err == nil {
			in.Reader, in.stop = decoder, decoder.Close
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s is damaged: %w", s.Path, err), file.Close())
	}
	return in, nil
}

func (in *stream) Read(p []byte) (int, error) {
	n, err := in.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s is damaged: %w", in.path, err)
	}
	return n, err
}

// readAhead moves decompression to a goroutine of its own, since a compressed
// file cannot be cut.
func (in *stream) readAhead() {
	ahead := &aheadReader{chunks: make(chan []byte, 4), free: make(chan []byte, 8)}
	inner, stopInner, quit := in.Reader, in.stop, make(chan struct{})
	go func() {
		defer close(ahead.chunks)
		for ahead.err == nil {
			var chunk []byte
			select {
			case <-quit:
				return
			case chunk = <-ahead.free:
			default:
				chunk = make([]byte, chunkBytes)
			}
			chunk, ahead.err = fill(inner, chunk[:cap(chunk)])
			ahead.chunks <- chunk
		}
	}()
	in.Reader, in.stop = ahead, func() {
		close(quit)
		for range ahead.chunks {
		}
		stopInner()
	}
}

type aheadReader struct {
	chunks, free chan []byte
	err          error // Read once chunks is closed.
	chunk        []byte
	used         int
}

func (r *aheadReader) Read(p []byte) (int, error) {
	for r.used == len(r.chunk) {
		if r.chunk != nil {
			r.free <- r.chunk
		}
		var more bool
		r.used = 0
		if r.chunk, more = <-r.chunks; !more {
			return 0, r.err
		}
	}
	n := copy(p, r.chunk[r.used:])
	r.used += n
	return n, nil
}

// fill is io.ReadFull, except that the reader's own error, io.EOF too, comes
// back unchanged: a file cut short must not pass for a short last read.
func fill(r io.Reader, p []byte) ([]byte, error) {
	for n := 0; n < len(p); {
		m, err := r.Read(p[n:])
		if n += m; err != nil {
			return p[:n], err
		}
	}
	return p, nil
}

func (in *stream) Close() error {
	in.stop()
	return in.file.Close()
}

// records opens a split, to be read chunk bytes at a time.
func (s source) records(split table.Split, chunk int) (*records, error) {
	if !s.compressed() {
		from, to, err := s.bounds(split)
		if err != nil {
			return nil, err
		}
		in, err := s.stream(from, to)
		if err != nil {
			return nil, err
		}
		return newRecords(s, in, in, from, int(min(int64(chunk), to-from+1))), nil
	}
	if split.Index > 0 {
		in, err := s.stream(s.Size, s.Size)
		return newRecords(s, in, in, 0, 1), err
	}
	in, err := s.stream(0, s.Size)
	if err != nil {
		return nil, err
	}
	if chunk > sampleBytes {
		in.readAhead()
	}
	if _, err := io.CopyN(io.Discard, in, s.Csv.Body); err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, in.Close())
	}
	return newRecords(s, in, in, s.Csv.Body, chunk), nil
}

// bounds moves each end of a split's share of the bytes on to the start of a row.
func (s source) bounds(split table.Split) (from, to int64, err error) {
	file, err := s.store(s.Source)
	if err != nil {
		return 0, 0, err
	}
	body := min(s.Csv.Body, s.Size)
	align := func(offset int64) int64 {
		if offset == body {
			return offset
		}
		if cuts := s.Csv.Cuts; len(cuts) > 0 {
			i, _ := slices.BinarySearch(cuts, offset)
			return cuts[i]
		}
		var buffer [4096]byte
		for offset--; offset < s.Size; offset += int64(len(buffer)) {
			n, failed := file.ReadAt(buffer[:], offset)
			if i := bytes.IndexByte(buffer[:n], s.lineEnd()); i >= 0 {
				return offset + int64(i) + 1
			} else if failed != nil && !errors.Is(failed, io.EOF) {
				err = failed
			}
		}
		return s.Size
	}
	from, to = split.Range(s.Size - body)
	from, to = align(body+from), align(body+to)
	return from, to, errors.Join(err, file.Close())
}
