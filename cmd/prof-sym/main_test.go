package main

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// withApp returns a shell with a program, app, that spends its time in mix, inlined in churn.
func withApp(t *testing.T) *testenv.Shell {
	sh := testenv.NewShell(t)
	testenv.Need(t, "gcc")
	testenv.NeedRecording(t)
	sh.OK(`cp "$ROOT/internal/machine/symbolize/testdata/spin.c" .; gcc -O2 -g -o app spin.c`)
	return sh
}

const record = "perf record -q -N -e cpu-clock:u -g"

func checkInlined(t *testing.T, rows []testenv.Row) {
	t.Helper()
	hits := 0
	for _, row := range rows {
		if s := row.Stack; len(s) >= 2 && s[0].Function == "mix" && s[0].Inlined && s[0].Line == 11 && strings.HasSuffix(s[0].File, "/spin.c") &&
			s[1].Function == "churn" && !s[1].Inlined && s[1].Line == 16 {
			hits++
		}
	}
	if hits == 0 {
		t.Errorf("none of %d rows is in mix at spin.c:11, inlined in churn at line 16", len(rows))
	}
}

func TestManual(t *testing.T) {
	sh := withApp(t)
	for _, report := range sh.RunPage("docs/symbols.md") {
		if !strings.Contains(report, "mix") || !strings.Contains(report, "churn") {
			t.Errorf("the report lacks mix or churn:\n%s", report)
		}
	}
}

func TestNamingAtAnyStage(t *testing.T) {
	sh := withApp(t)
	sh.OK(record + " -o app.data ./app")
	checkInlined(t, sh.Rows("prof-read app.data | prof-sym"))
	const sorted = " | prof-agg | prof-write --format jsonl"
	want := sh.OK("prof-read app.data | prof-sym" + sorted)
	for _, pipeline := range []string{
		"prof-read app.data | prof-sym | prof-sym",
		"prof-read --no-symbols app.data | prof-sym",
		"prof-read --no-symbols app.data | prof-agg | prof-sym",
		"prof-read app.data | prof-sym --demangle none | prof-sym",
	} {
		if got := sh.OK(pipeline + sorted); got != want {
			t.Errorf("%s gives\n%.2000s\nwant\n%.2000s", pipeline, got, want)
		}
	}
	checkInlined(t, sh.Rows("prof-read --no-symbols app.data | prof-write --format pprof | prof-read | prof-sym"))
	checkInlined(t, sh.Rows("perf script --no-inline -i app.data | prof-read | prof-sym"))
	checkInlined(t, sh.Rows("perf script -G --show-mmap-events -i app.data | prof-read | prof-sym"))
}

func TestMovedAndRebuilt(t *testing.T) {
	sh := withApp(t)
	sh.OK(record + " -o - ./app >piped.data; prof-read --no-symbols piped.data -o app.prof; " + record + " -o app.data ./app; cp app moved; rm app")
	sh.Expect("prof-sym app.prof -o /dev/null", 0, "/app: missing", "--binary FILE")
	checkInlined(t, sh.Rows("prof-sym --binary moved app.prof"))

	sh.OK("gcc -O2 -g -Dchurn=wrong -o app spin.c")
	for pipeline, cause := range map[string]string{
		"prof-sym app.prof": "different build ID", "prof-read app.data": "different build ID",
		"prof-read piped.data": "not the one that was mapped", "prof-read piped.data | prof-sym": "the one that was mapped",
	} {
		if r := sh.Expect(pipeline+" | prof-write --format folded", 0, cause); strings.Contains(r.Stdout, "wrong") || !strings.Contains(r.Stdout, "[app]") {
			t.Errorf("%s used the rebuilt file:\n%s", pipeline, r.Stdout)
		}
	}
}

func TestReplacedWithoutBuildIDs(t *testing.T) {
	sh := withApp(t)
	sh.OK(`gcc -O2 -Wl,--build-id=none -o bare spin.c; gcc -O2 -Wl,--build-id=none -Dchurn=wrong -o other spin.c
		` + record + ` -o - sh -c './app >&2 & ./bare >&2; wait' >piped.data 2>/dev/null
		touch -d '1 minute ago' piped.data; cp other app; mv other bare`)
	sh.Expect("prof-read piped.data -o app.prof", 0, "/app: no build ID", "/bare: no build ID", "not the one that was mapped")
	r := sh.Expect("prof-sym app.prof | prof-write --format folded", 0, "no name for")
	if strings.Contains(r.Stdout, "wrong") || !strings.Contains(r.Stdout, "[app") || !strings.Contains(r.Stdout, "[bare") {
		t.Errorf("a replaced file was used:\n%s", r.Stdout)
	}
}

func TestUnusableFlags(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.OK("echo 'a;b 1' | prof-read -o in.prof; echo text >text")
	for flag, message := range map[string]string{
		"--binary absent": "no such file", "--binary text": "not an ELF file", "--symfs text": "not a directory",
		"--debug-dir absent": "no such file", "--kallsyms text": "line 1", "--vmlinux text": "vmlinuz",
	} {
		sh.Expect("prof-sym in.prof -o out.prof "+flag, 1, flag, message)
	}
	sh.Expect("prof-sym in.prof -o out.prof --demangle yes", 2, "short")
}

// loopbackOnly makes a server bind to loopback, for which Debian's debuginfod has no flag.
const loopbackOnly = `#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>
int bind(int fd, const struct sockaddr *address, socklen_t size) {
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	if (address->sa_family == AF_INET) {
		v4 = *(struct sockaddr_in *)address;
		v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		address = (struct sockaddr *)&v4;
	} else if (address->sa_family == AF_INET6) {
		v6 = *(struct sockaddr_in6 *)address;
		v6.sin6_addr = (struct in6_addr){.s6_addr = {[10] = 255, 255, 127, 0, 0, 1}};
		address = (struct sockaddr *)&v6;
	}
	return syscall(SYS_bind, fd, address, size);
}`

func TestDebuginfod(t *testing.T) {
	sh := withApp(t)
	testenv.Need(t, "debuginfod", "objcopy", "strip")
	sh.Write("loopback.c", loopbackOnly)
	id := strings.TrimSpace(sh.OK(`gcc -shared -fPIC -o loopback.so loopback.c
		mkdir served; objcopy --only-keep-debug app served/app.debug; strip app
		` + record + ` -o app.data ./app >/dev/null; prof-read --no-symbols app.data -o app.prof
		readelf -n app | sed -n 's/.*Build ID: //p'; mv app served`))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	url, port := "http://"+listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
	_ = listener.Close()
	server := sh.Command(fmt.Sprintf("LD_PRELOAD=$PWD/loopback.so exec debuginfod -p %d -d index.db -F served", port))
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() { _, _ = server.Process.Kill(), server.Wait() }
	defer stop()
	for _, artifact := range []string{"debuginfo", "executable"} {
		awaitOK(t, url+"/buildid/"+id+"/"+artifact)
	}

	pipeline := "DEBUGINFOD_URLS=" + url + " prof-sym app.prof"
	checkInlined(t, sh.Rows(pipeline))
	sh.OK("cd ~/.cache/debuginfod_client/" + id + "; cmp debuginfo ~-/served/app.debug; cmp executable ~-/served/app")
	stop()
	checkInlined(t, sh.Rows(pipeline))
	sh.Expect("rm -r ~/.cache/debuginfod_client; "+pipeline+" -o /dev/null", 0, "is not asked again", "/app: missing")
}

func awaitOK(t *testing.T, url string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if response, err := http.Get(url); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return
			}
		}
	}
	t.Fatalf("%s was never served", url)
}
