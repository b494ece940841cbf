package tests

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

const sshd = "/usr/sbin/sshd"

// startSSH starts a server on loopback, with throwaway keys. Every host name that the
// shell gives to ssh then leads to it, and remote commands run in the shell's folder.
func startSSH(t *testing.T, sh *testenv.Shell) {
	testenv.Need(t, sshd, "ssh", "ssh-keygen")
	if _, err := os.Stat("/run/sshd"); err != nil && os.Getuid() == 0 {
		testenv.Missing(t, "the folder /run/sshd")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	client, _ := exec.LookPath("ssh")
	sh.OK(fmt.Sprintf(`mkdir ssh; cd ssh
ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f user
printf '%%s\n' "ListenAddress %s" "HostKey $PWD/host" "AuthorizedKeysFile $PWD/user.pub" "PidFile none" "StrictModes no" \
  "PasswordAuthentication no" "KbdInteractiveAuthentication no" "DisableForwarding yes" "ForceCommand $PWD/remote" >server
printf '%%s\n' "HostName 127.0.0.1" "Port %d" "IdentityFile $PWD/user" "IdentitiesOnly yes" "BatchMode yes" "LogLevel ERROR" \
  "HostKeyAlias test" "UserKnownHostsFile $PWD/known" >client
echo "test $(cat host.pub)" >known
printf '#!/bin/bash\ncd %%q && HOME=%%q PATH=%%q exec bash -c "$SSH_ORIGINAL_COMMAND"\n' "$OLDPWD" "$HOME" "$PATH" >remote
printf '#!/bin/sh\nexec %s -F %%q "$@"\n' "$PWD/client" >ssh
chmod +x remote ssh`, address, address.Port, client))
	sh.Env = append(sh.Env, "PATH="+strings.TrimSpace(sh.OK(`echo "$PWD/ssh:$PATH"`)))

	server := sh.Command("exec " + sshd + ` -D -f "$PWD/ssh/server" -E "$PWD/ssh/log"`)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test has killed it
	for deadline := time.Now().Add(time.Minute); sh.Run("ssh web1 true").Status != 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("sshd does not let us in:\n%s", sh.OK("cat ssh/log"))
		}
	}
}

func TestRecipes(t *testing.T) {
	sh := newRecordingShell(t)
	testenv.Need(t, "parallel", "jq")
	startSSH(t, sh)
	outputs := sh.RunPage("docs/recipes.md")
	for i, phrases := range [][]string{{"[.] leaf"}, {"app.c:8"}, {"[.] leaf"}, {"[.] leaf"}, {"%  ", "web1\n", "web2\n"}, {" descend\n", " parse\n"}} {
		for _, phrase := range phrases {
			if !strings.Contains(outputs[i], phrase) {
				t.Errorf("recipe %d lacks %q:\n%s", i+1, phrase, outputs[i])
			}
		}
	}
	if outputs[2] != outputs[3] {
		t.Errorf("xargs gives\n%s\nand parallel gives\n%s", outputs[2], outputs[3])
	}
}

// sendsOneRowThenWaits is a remote command whose stream stays open for as long as its connection.
const sendsOneRowThenWaits = `'{ echo "main;parse;first 3"; cat; } | prof-read -f folded'`

func TestACutConnection(t *testing.T) {
	sh := newShell(t)
	startSSH(t, sh)
	for flags, status := range map[string]int{"": 1, "--salvage": 0} {
		j := start(t, sh, `sh -c 'echo $$ >client.pid; exec "$@"' - ssh web1 `+sendsOneRowThenWaits+
			` | tee >(prof-write -f jsonl 2>/dev/null >&4) | prof-write -o out.folded `+flags)
		j.await("first")
		sh.OK("kill -9 $(cat client.pid)")
		if got := j.wait(); got != status || !strings.Contains(j.stderr.String(), "connection or file was cut") {
			t.Errorf("%q: status %d: %s", flags, got, &j.stderr)
		}
		sh.Prints("cat out.folded 2>/dev/null && rm out.folded || echo none", []string{"main;parse;first 3\n", "none\n"}[status])
	}
}

func TestCtrlCOverSSHKeepsWhatArrived(t *testing.T) {
	sh := newShell(t)
	startSSH(t, sh)
	j := start(t, sh, "ssh web1 "+sendsOneRowThenWaits+` | tee -i >(prof-write -q -f jsonl >&4) | prof-agg | prof-write -o out.folded`)
	j.await("first")
	j.pressCtrlC()
	if status := j.wait(); status != 130 {
		t.Errorf("status %d: %s", status, &j.stderr)
	}
	sh.Prints("cat out.folded", "main;parse;first 3\n")
}

func TestGarbledStreamsNameTheirCause(t *testing.T) {
	sh := newShell(t)
	startSSH(t, sh)
	sh.Expect(`ssh -tt web1 cat a.prof </dev/null | prof-write`, 1, "ssh without -t")
	sh.Expect(`ssh -tt web1 prof-read a.folded </dev/null | prof-write`, 1, "ssh without -t")
	sh.Expect(`ssh web1 'echo Welcome to web1; prof-read a.folded' | prof-write`, 1, "login banner", "Welcome to web1")
	sh.Expect(`ssh web1 'echo Welcome to web1; prof-read a.folded' | prof-write --salvage`, 0, "login banner")
	// Each job starts its stream, and then waits for the other to have started too.
	testenv.Need(t, "parallel")
	sh.Expect(`mkfifo 1 2; { exec 5>1 6>2; cat a.folded >&5; cat a.folded >&6; } &
		parallel -j 2 --ungroup prof-read ::: 1 2 | prof-write`, 1, "parallel jobs may share one pipe")
}
