package service

import (
	"errors"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
	"github.com/cofactor/cofactor/table/inline"
)

// A spool keeps the rows that a job writes, for its client to fetch. Its file has
// an inline table for each run of them, after that table's size.
type spool struct {
	path string
	file *os.File
	// header has the columns, and the size of the file.
	header *proto.Source
}

// open starts the rows, afresh if they had been started.
func (s *spool) open(columns []*proto.Column) (_ table.Writer, err error) {
	if s.file != nil {
		_ = s.file.Close() // Its rows are not wanted.
	}
	if s.file, err = os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return nil, unwritten(err)
	}
	s.header = &proto.Source{Columns: columns}
	return inline.Writer(func(run *proto.Source) error {
		n, err := protodelim.MarshalTo(s.file, run)
		s.header.Size += int64(n)
		return unwritten(err)
	}), nil
}

// end makes any rows durable and tells the outcome of them, or drops them if the job has not succeeded.
func (s *spool) end(outcome *proto.Outcome) (err error) {
	if s.file == nil {
		return nil
	} else if outcome != nil && outcome.Error == nil {
		if err = errors.Join(s.file.Sync(), s.file.Close(), flush(filepath.Dir(s.path))); err == nil {
			outcome.Rows = s.header
			return nil
		}
	}
	_, _ = s.file.Close(), os.Remove(s.path) // Or else it goes when the job is forgotten.
	return unwritten(err)
}
