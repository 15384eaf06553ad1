package service

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/cofactor/cofactor/internal/scratch"
	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/proto/link"
	"github.com/cofactor/cofactor/table"
)

// An upload is a file that the coordinator keeps. Each piece of it is copied here when it is first read.
type upload struct {
	job         *job
	coordinator proto.CoordinatorClient
	index       uint32
	size        int64
	copy        *scratch.File
	pieces      sync.Map // Of *piece, by number.
}

type piece struct {
	sync.Mutex
	copied bool
}

func (j *job) upload(source *proto.Source) (table.File, error) {
	connection, err := j.dial(j.coordinator)
	if err != nil {
		return nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.uploads[source.Upload] == nil {
		file, err := scratch.New()
		if err != nil {
			return nil, err
		}
		j.uploads[source.Upload] = &upload{job: j, coordinator: proto.NewCoordinatorClient(connection), index: source.Upload, size: source.Size, copy: file}
	}
	return j.uploads[source.Upload], nil
}

// Close keeps the copy, for the job's other tasks.
func (u *upload) Close() error { return nil }

func (u *upload) ReadAt(p []byte, offset int64) (int, error) {
	wanted := max(0, min(int64(len(p)), u.size-offset))
	for number := offset / link.PieceBytes; wanted > 0 && number*link.PieceBytes < offset+wanted; number++ {
		if err := u.need(number); err != nil {
			return 0, err
		}
	}
	n, err := u.copy.ReadAt(p[:wanted], offset)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (u *upload) need(number int64) error {
	entry, _ := u.pieces.LoadOrStore(number, &piece{})
	p := entry.(*piece)
	p.Lock()
	defer p.Unlock()
	if p.copied {
		return nil
	}
	ctx, cancel := context.WithTimeout(u.job.ctx, 3*u.job.lease)
	defer cancel()
	offset := number * link.PieceBytes
	got, err := u.coordinator.Read(ctx, &proto.Range{Job: u.job.id, Upload: u.index, Offset: offset, Length: uint32(min(link.PieceBytes, u.size-offset))})
	if err != nil {
		return loss{error: fmt.Errorf("worker %s could not read an upload from the coordinator at %s: %w", u.job.service.Name, u.job.coordinator, err)}
	}
	_, err = u.copy.WriteAt(got.Data, offset)
	p.copied = err == nil
	return err
}
