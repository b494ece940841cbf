// Package aggregate merges equal rows.
package aggregate
