//go:build !amd64

package kernel

func available() []vectors { return []vectors{{}} }
