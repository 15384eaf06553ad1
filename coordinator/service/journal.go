package service

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/proto/link"
)

// A journal is a coordinator's state on disk. Whatever is put in it has reached
// the disk when the call returns.
//
// journal.db has a Record and an Outcome for each job, by id, and for each
// unfinished job a bucket of Results, by the hash of their task. A restarted job
// plans the same tasks, and so finds them. cofactor-uploads/ID/N is a job's upload, and
// cofactor-rows/ID its [spool], which is kept as long as its outcome.
type journal struct {
	db              *bbolt.DB
	uploads, spools string
}

const journalVersion = "1"

var (
	metaBucket, recordBucket, outcomeBucket, resultBucket = []byte("meta"), []byte("records"), []byte("outcomes"), []byte("results")

	errUnknown = errors.New("no such job")
)

func openJournal(folder string) (*journal, error) {
	j := &journal{uploads: filepath.Join(folder, "cofactor-uploads"), spools: filepath.Join(folder, "cofactor-rows")}
	err := cmp.Or(os.MkdirAll(j.uploads, 0o700), os.MkdirAll(j.spools, 0o700))
	if err == nil {
		j.db, err = bbolt.Open(filepath.Join(folder, "journal.db"), 0o600, &bbolt.Options{Timeout: 2 * time.Second})
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("--state: another coordinator is using %s", folder)
	} else if err != nil {
		return nil, fmt.Errorf("--state: %w", err)
	}
	j.db.MaxBatchDelay = time.Millisecond
	err = j.db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{metaBucket, recordBucket, outcomeBucket, resultBucket} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		meta, key := tx.Bucket(metaBucket), []byte("version")
		if version := meta.Get(key); version != nil && string(version) != journalVersion {
			return fmt.Errorf("the journal is in format %s, and this cofactor reads format %s; upgrade it", version, journalVersion)
		}
		// Drop the uploads of jobs that ended, or were never admitted.
		entries, err := os.ReadDir(j.uploads)
		for _, entry := range entries {
			if tx.Bucket(resultBucket).Bucket([]byte(entry.Name())) == nil {
				err = errors.Join(err, os.RemoveAll(filepath.Join(j.uploads, entry.Name())))
			}
		}
		return errors.Join(err, meta.Put(key, []byte(journalVersion)))
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("--state: %w", err), j.db.Close())
	}
	return j, nil
}

// unwritten says whose disk a fault is on, since the message goes to a client.
func unwritten(err error) error {
	if _, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("the coordinator cannot write to its --state: %w", err)
	}
	return err
}

func put(bucket *bbolt.Bucket, key []byte, m protobuf.Message) error {
	wire, err := protobuf.Marshal(m)
	if err != nil {
		return err
	}
	return bucket.Put(key, wire)
}

// admit stores a new job, with the uploads that follow it on a stream. It reports
// false if the job was there already.
func (j *journal) admit(record *proto.Record, stream link.Receiver) (admitted bool, err error) {
	draft, id := "", []byte(record.Job.Id)
	if len(record.Job.Uploads) > 0 {
		if draft, err = os.MkdirTemp(j.uploads, ".draft-"); err != nil {
			return false, err
		}
		defer os.RemoveAll(draft) //nolint:errcheck // The next start would.
	}
	for i, size := range record.Job.Uploads {
		if err := store(filepath.Join(draft, strconv.Itoa(i)), link.NewReader(stream), size); err != nil {
			return false, err
		}
	}
	err = j.db.Update(func(tx *bbolt.Tx) error {
		if admitted = tx.Bucket(recordBucket).Get(id) == nil; !admitted {
			return nil
		}
		_, err := tx.Bucket(resultBucket).CreateBucket(id)
		if draft != "" {
			err = errors.Join(err, flush(draft), os.Rename(draft, filepath.Join(j.uploads, record.Job.Id)), flush(j.uploads))
		}
		return errors.Join(err, put(tx.Bucket(recordBucket), id, record))
	})
	return admitted, err
}

func store(path string, r io.Reader, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := io.Copy(file, io.LimitReader(r, size+1))
	if err == nil && n != size {
		err = status.Error(codes.InvalidArgument, "an upload is not of the size announced")
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// flush makes a folder's entries durable, where the system can.
func flush(folder string) error {
	file, err := os.Open(folder)
	if err != nil {
		return err
	}
	_ = file.Sync()
	return file.Close()
}

// upload returns the path of one of a job's uploads.
func (j *journal) upload(job string, n uint32) string {
	return filepath.Join(j.uploads, job, strconv.Itoa(int(n)))
}

func (j *journal) read(r *proto.Range) ([]byte, error) {
	path := j.upload(r.Job, r.Upload)
	if r.Rows {
		path = filepath.Join(j.spools, r.Job)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data := make([]byte, r.Length)
	_, err = file.ReadAt(data, r.Offset)
	return data, errors.Join(err, file.Close())
}

func (j *journal) put(record *proto.Record) error {
	return unwritten(j.db.Update(func(tx *bbolt.Tx) error { return put(tx.Bucket(recordBucket), []byte(record.Job.Id), record) }))
}

func (j *journal) records() (records []*proto.Record, err error) {
	err = j.db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(recordBucket).ForEach(func(_, wire []byte) error {
			records = append(records, &proto.Record{})
			return protobuf.Unmarshal(wire, records[len(records)-1])
		})
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// result returns a task's key, and its result if that is known.
func (j *journal) result(job string, task *proto.Task) (key []byte, result *proto.Result, err error) {
	wire, err := protobuf.MarshalOptions{Deterministic: true}.MarshalAppend([]byte(link.Protocol), task)
	hash := sha256.Sum256(wire)
	err = errors.Join(err, j.db.View(func(tx *bbolt.Tx) error {
		if wire := tx.Bucket(resultBucket).Bucket([]byte(job)).Get(hash[:]); wire != nil {
			result = &proto.Result{}
			return protobuf.Unmarshal(wire, result)
		}
		return nil
	}))
	return hash[:], result, err
}

// putResult keeps a result, unless its job has ended. Results that come together share one write.
func (j *journal) putResult(job string, key []byte, result *proto.Result) error {
	return j.db.Batch(func(tx *bbolt.Tx) error {
		if results := tx.Bucket(resultBucket).Bucket([]byte(job)); results != nil {
			return put(results, key, result)
		}
		return nil
	})
}

// end replaces a job's results and uploads with its outcome.
func (j *journal) end(record *proto.Record, outcome *proto.Outcome) error {
	id := []byte(record.Job.Id)
	err := j.db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(put(tx.Bucket(recordBucket), id, record), put(tx.Bucket(outcomeBucket), id, outcome), tx.Bucket(resultBucket).DeleteBucket(id))
	})
	if err == nil {
		_ = os.RemoveAll(filepath.Join(j.uploads, record.Job.Id)) // Or else the next start does.
	}
	return err
}

func (j *journal) ended(id string) (*proto.Record, *proto.Outcome, error) {
	record, outcome := &proto.Record{}, &proto.Outcome{}
	return record, outcome, j.db.View(func(tx *bbolt.Tx) error {
		wire := tx.Bucket(recordBucket).Get([]byte(id))
		if wire == nil {
			return errUnknown
		} else if err := protobuf.Unmarshal(wire, record); err != nil {
			return err
		} else if record.EndedNanos == 0 {
			return status.Error(codes.Unavailable, "the job will go on when the coordinator is restarted")
		}
		return protobuf.Unmarshal(tx.Bucket(outcomeBucket).Get([]byte(id)), outcome)
	})
}

// forget drops the jobs that ended before a time.
func (j *journal) forget(before time.Time) error {
	records, err := j.records()
	for _, record := range records {
		if id := []byte(record.Job.Id); err == nil && record.EndedNanos != 0 && record.EndedNanos < before.UnixNano() {
			_ = os.Remove(filepath.Join(j.spools, record.Job.Id)) // Most jobs have none.
			err = j.db.Update(func(tx *bbolt.Tx) error {
				return errors.Join(tx.Bucket(recordBucket).Delete(id), tx.Bucket(outcomeBucket).Delete(id))
			})
		}
	}
	return err
}
