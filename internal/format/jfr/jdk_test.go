package jfr_test

import (
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func TestALiveRecordingAgreesWithJFRPrint(t *testing.T) {
	testenv.Need(t, "javac", "java", "jfr", "jq")
	sh := testenv.NewShell(t)
	sh.OK(`javac -d . "$TESTDATA/Shop.java"
		java -XX:StartFlightRecording=filename=shop.jfr,settings=profile Shop 60 4
		"$TESTDATA/agree.sh" shop.jfr jdk.ExecutionSample=cpu jdk.JavaMonitorEnter=lock jdk.ObjectAllocationSample=alloc`)
	// CPU time is what a format with one event shows, whichever event has the most samples.
	sh.Expect(`prof-read shop.jfr | prof-write --format folded | grep 'Shop.main;Shop.price'`, 0, "showing cpu")
}
