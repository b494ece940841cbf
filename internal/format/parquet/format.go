// Package parquet writes a row for each sample, for DuckDB, Spark and their kin.
//
// It writes only what its one schema needs, by the format's own specification (parquet.thrift):
// plain values in zstd pages. A general library would add about 10 MB to three commands, each of
// which must start in 10 ms. schema.go declares the columns, rows.go fills them, column.go and
// file.go lay them out, and thrift.go encodes the metadata.
package parquet

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes Apache Parquet.
func Format() *codec.Format {
	return &codec.Format{
		Name:       "parquet",
		Binary:     true,
		Write:      Write,
		Extensions: []string{".parquet"},
		Shared:     render.EventFlag,
	}
}
