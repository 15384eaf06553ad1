package segment

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/proto"
)

// A manifest is the magic, the format's version in four little-endian bytes, a
// Maintained message, and the XXH3 of all those. The version covers the other files too.
const (
	magic   = "COFSTATE"
	version = 1
)

// writeManifest writes a file and waits for the disk.
func writeManifest(path string, m *proto.Maintained) error {
	contents, err := protobuf.MarshalOptions{}.MarshalAppend(le.AppendUint32([]byte(magic), version), m)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(le.AppendUint64(contents, xxh3.Hash(contents)))
	return errors.Join(err, file.Sync(), file.Close())
}

// Manifest reads the manifest, and checks that the files it lists are there.
func (f *Folder) Manifest() (*proto.Maintained, error) {
	path := filepath.Join(f.Path, manifestName)
	contents, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m, start, end := &proto.Maintained{}, len(magic)+4, len(contents)-wordBytes
	if end < start || !bytes.HasPrefix(contents, []byte(magic)) {
		return nil, damaged(path)
	} else if found := le.Uint32(contents[len(magic):]); found > version {
		return nil, fmt.Errorf("%s is in format %d, and this cofactor reads format %d; upgrade it", path, found, version)
	} else if xxh3.Hash(contents[:end]) != le.Uint64(contents[end:]) || protobuf.Unmarshal(contents[start:end], m) != nil {
		return nil, damaged(path)
	}
	for _, described := range filesOf(m) {
		if err := f.file(described).check(); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func filesOf(m *proto.Maintained) (files []*proto.BlockFile) {
	for _, t := range m.Tables {
		for _, s := range t.Segments {
			files = append(files, s.File)
		}
		for _, g := range t.Graves {
			files = append(files, g.File)
		}
	}
	return files
}
