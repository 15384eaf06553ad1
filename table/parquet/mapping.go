package parquet

import (
	"bytes"

	"github.com/cofactor/cofactor/table"
)

// A mapping is a file whose bytes can be used without a copy, if it can be mapped
// into memory. That is done when it is first needed, and undone after each row
// group, so that the pages that have been read do not count as the process's.
type mapping struct {
	file    table.File
	tried   bool
	bytes   []byte
	release func()
}

// view returns some of the file's bytes, or nil if it is not mapped.
func (m *mapping) view(offset int64, n int) []byte {
	if mappable, ok := m.file.(table.Mappable); ok && !m.tried {
		m.bytes, m.release = mappable.Map()
	}
	if m.tried = true; m.bytes == nil {
		return nil
	}
	return m.bytes[offset:][:n:n]
}

func (m *mapping) ReadAt(p []byte, offset int64) (int, error) {
	if m.view(0, 0) == nil {
		return m.file.ReadAt(p, offset)
	}
	return bytes.NewReader(m.bytes).ReadAt(p, offset)
}

func (m *mapping) drop() {
	if m.bytes != nil {
		m.release()
	}
	*m = mapping{file: m.file}
}
