package client

import (
	"bufio"
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/proto/link"
	"github.com/cofactor/cofactor/table"
	"github.com/cofactor/cofactor/table/inline"
)

// Rows gives a writer the rows of a job, given the Rows of its outcome. If the
// coordinator is restarted, it goes on from where it was.
func (c *Client) Rows(ctx context.Context, id string, header *proto.Source, to table.Writer) error {
	in := bufio.NewReaderSize(io.NewSectionReader(spooled{c, ctx, id}, 0, header.Size), link.PieceBytes)
	for {
		run := &proto.Source{}
		if err := (protodelim.UnmarshalOptions{MaxSize: header.Size}).UnmarshalFrom(in, run); errors.Is(err, io.EOF) {
			return to.Close()
		} else if err != nil {
			return err
		} else if err := inline.Copy(ctx, to, run); err != nil {
			return err
		}
	}
}

// spooled is the file in which a coordinator keeps a job's rows.
type spooled struct {
	*Client
	ctx context.Context
	id  string
}

func (s spooled) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		err = s.persist(s.ctx, func() error {
			piece, err := s.remote.Read(s.ctx, &proto.Range{Job: s.id, Rows: true, Offset: offset + int64(n), Length: uint32(min(len(p)-n, link.PieceBytes))})
			n += copy(p[n:], piece.GetData())
			return err
		})
	}
	return n, err
}
