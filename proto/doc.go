// Package proto holds the messages between clients, a coordinator and its
// workers, and those that are saved in files.
package proto

//go:generate sh -c "protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --go_out=. --go_opt=paths=source_relative --plugin=protoc-gen-go-grpc=$(go tool -n protoc-gen-go-grpc) --go-grpc_out=. --go-grpc_opt=paths=source_relative *.proto"
