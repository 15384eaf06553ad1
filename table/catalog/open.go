package catalog

import (
	"errors"
	"io"

	"github.com/zeebo/xxh3"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/proto"
	"github.com/cofactor/cofactor/table"
	"github.com/cofactor/cofactor/table/csv"
	"github.com/cofactor/cofactor/table/parquet"
)

// Inspect opens a file that a catalog has found, and describes it. na gives the
// spellings of a missing value in CSV; with none, the default rule holds.
func Inspect(store table.Store, found *proto.Source, na []string) (table.Source, error) {
	d := protobuf.CloneOf(found)
	file, err := store(d)
	if err != nil {
		return nil, err
	}
	hash, n := xxh3.New(), min(d.Size, 16<<10)
	_, err = io.Copy(hash, io.MultiReader(io.NewSectionReader(file, 0, n), io.NewSectionReader(file, d.Size-n, n)))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if d.Fingerprint = hash.Sum64(); d.Format == proto.Format_FORMAT_PARQUET {
		return parquet.Inspect(store, d)
	}
	d.Format = proto.Format_FORMAT_CSV
	return csv.Inspect(store, d, na)
}

// Open returns the table that d describes.
func Open(store table.Store, d *proto.Source) table.Source {
	if d.Format == proto.Format_FORMAT_PARQUET {
		return parquet.Open(store, d)
	}
	return csv.Open(store, d)
}
