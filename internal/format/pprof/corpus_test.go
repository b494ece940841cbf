package pprof_test

import (
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/formattest"
)

func TestCorpus(t *testing.T) { formattest.CheckCorpus(t, "pprof", nil) }
