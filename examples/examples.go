// Package examples holds data to try.
package examples

import (
	"embed"
	"io/fs"
)

//go:generate go run ./gen

//go:embed shop
var files embed.FS

// Shop is a year of made-up sales, with their items, stores and weather, and a job file.
var Shop, _ = fs.Sub(files, "shop")
