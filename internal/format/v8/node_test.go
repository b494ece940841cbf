package v8_test

import (
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func TestLiveRecordingsAgreeWithTheirOwnSamples(t *testing.T) {
	testenv.Need(t, "node", "jq")
	testenv.NewShell(t).OK(`node --cpu-prof --heap-prof --heap-prof-interval 4096 "$TESTDATA/shop.js" 20 4
		"$TESTDATA/agree.sh" *.cpuprofile
		"$TESTDATA/agree.sh" *.heapprofile`)
}
