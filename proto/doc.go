// Package proto holds the messages between a coordinator and its workers: a
// Task goes out, and a Partial comes back.
package proto

//go:generate sh -c "protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --go_out=. --go_opt=paths=source_relative source.proto task.proto partial.proto"
