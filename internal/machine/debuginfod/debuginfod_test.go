package debuginfod_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/debuginfod"
)

// session is a client with an empty cache, and a server that counts its requests.
type session struct {
	*debuginfod.Client
	cache    string
	requests atomic.Int32
	log      *diag.Log
	messages strings.Builder
}

// start takes settings such as "URLS=ima:ignore SERVER", in which SERVER stands for the server's address.
func start(t *testing.T, serve http.HandlerFunc, settings ...string) *session {
	s := &session{cache: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		w.Header().Set("Connection", "close") // or else Go's client adds retries of its own
		serve(w, r)
	}))
	t.Cleanup(server.Close)
	address := strings.Replace(server.URL, "//", "//user:secret@", 1)
	defaults := []string{
		"URLS=SERVER", "CACHE_PATH=" + s.cache, "TIMEOUT=", "MAXTIME=", "MAXSIZE=", "RETRY_LIMIT=", "HEADERS_FILE=",
	}
	for _, setting := range append(defaults, settings...) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv("DEBUGINFOD_"+name, strings.ReplaceAll(value, "SERVER", address))
	}
	s.log = diag.New(&s.messages, "prof-sym", false)
	var err error
	s.Client, err = debuginfod.FromEnvironment(s.log)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *session) said() string {
	s.log.Flush()
	return s.messages.String()
}

// source returns the text of a source file, or "".
func (s *session) source(buildID, path string) string {
	text, _ := os.ReadFile(s.FetchSource(buildID, path))
	return string(text)
}

func send(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(text)) }
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func cutShort(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99") }

// The test of a real server is that of prof-sym.
func TestServersThatDoNotDeliver(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	sendSelf := func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, self) }
	stall := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	drip := func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = w.Write(make([]byte, 100<<10))
			time.Sleep(100 * time.Millisecond)
		}
	}
	broken := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }
	for _, c := range []struct {
		name     string
		serve    http.HandlerFunc
		settings string
		requests int32
		message  string
	}{
		{"not found", http.NotFound, "", 1, ""},
		{"silent", stall, "TIMEOUT=1,RETRY_LIMIT=0", 1, "DEBUGINFOD_TIMEOUT"},
		{"endless", drip, "MAXTIME=1", 1, "DEBUGINFOD_MAXTIME"},
		{"broken", broken, "", 1, "502"},
		{"cut short", cutShort, "", 3, "unexpected EOF"},
		{"hangs up", hangUp, "RETRY_LIMIT=4", 5, "EOF"},
		{"login page", send("<html>"), "", 1, "not an ELF file"},
		{"another build", sendSelf, "", 1, "was not used"},
		{"too large", sendSelf, "MAXSIZE=1000", 1, "DEBUGINFOD_MAXSIZE"},
		{"unsigned", sendSelf, "URLS=ima:enforcing SERVER", 0, "ima:enforcing"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := start(t, c.serve, strings.Split(c.settings, ",")...)
			paths := s.Fetch("abcdef", "debuginfo") + s.Fetch("abcdef", "debuginfo")
			if paths != "" || s.requests.Load() != c.requests {
				t.Errorf("got %q after %d requests, want nothing after %d", paths, s.requests.Load(), c.requests)
			}
			said := s.said()
			if !strings.Contains(said, c.message) || (said == "") != (c.message == "") || strings.Contains(said, "secret") {
				t.Errorf("said %q, want %q", said, c.message)
			}
			if left, _ := os.ReadDir(s.cache + "/abcdef"); len(left) > 0 && c.message != "" {
				t.Errorf("the cache holds %v", left)
			}
		})
	}
}

func TestAnErrorCostsOnlyItsFile(t *testing.T) {
	forbid := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }
	for _, fail := range []http.HandlerFunc{forbid, cutShort, hangUp} {
		s := start(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, "/bad") {
				fail(w, r)
				return
			}
			send(r.URL.Path)(w, r)
		}, "URLS=ima:enforcing ima:ignore SERVER")
		got := s.source("bad1", "/a.c") + s.source("abcd", "/c++/a b#%.c") + s.source("bad2", "/a.c") + s.source("ef", "/b.c")
		if want := "/buildid/abcd/source/c++/a b#%.c/buildid/ef/source/b.c"; got != want {
			t.Errorf("got %q, want %q\n%s", got, want, s.said())
		}
	}
}

func TestAServerThatNeverAnswersIsLeftAlone(t *testing.T) {
	s := start(t, hangUp, "RETRY_LIMIT=0")
	for _, id := range []string{"a1", "a2", "a3", "a4"} {
		s.Fetch(id, "debuginfo")
	}
	if s.requests.Load() != 2 || !strings.Contains(s.said(), "not asked again") {
		t.Errorf("%d requests, want 2; %s", s.requests.Load(), s.said())
	}
}

func write(t *testing.T, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestHeadersFile(t *testing.T) {
	path := t.TempDir() + "/headers"
	write(t, path, "\ufeffAuthorization: Bearer example\r\n \r\nX-Team:quarry")
	s := start(t, func(w http.ResponseWriter, r *http.Request) {
		send(r.Header.Get("Authorization")+"|"+r.Header.Get("X-Team"))(w, r)
	}, "HEADERS_FILE="+path)
	if got := s.source("abcd", "/a.c"); got != "Bearer example|quarry" || s.said() != "" {
		t.Errorf("the server saw %q; %s", got, s.said())
	}
}

func TestAFolderAsAServer(t *testing.T) {
	store := t.TempDir()
	write(t, store+"/buildid/abcd/source/src/a.c", "int a;")
	write(t, store+"/outside", "private")
	s := start(t, http.NotFound, "URLS=SERVER file://"+store)
	if got := s.source("abcd", "/src/a.c") + s.source("abcd", "/../../../outside"); got != "int a;" || s.said() != "" {
		t.Errorf("got %q; %s", got, s.said())
	}
}
