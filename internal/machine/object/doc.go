// Package object finds and opens the ELF files of a recording.
package object
