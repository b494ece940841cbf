package debuginfod_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/debuginfod"
)

// The test of a real server is that of prof-sym.
func TestServersThatDoNotDeliver(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	stall := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	sendSelf := func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, self) }
	for _, c := range []struct {
		name     string
		serve    http.HandlerFunc
		maxSize  string
		requests int32 // for two tries
		message  string
	}{
		{"not found", http.NotFound, "", 1, ""},
		{"silent", stall, "", 1, "DEBUGINFOD_TIMEOUT"},
		{"stalls midway", func(w http.ResponseWriter, r *http.Request) { _ = http.NewResponseController(w).Flush(); stall(w, r) }, "", 1, "DEBUGINFOD_TIMEOUT"},
		{"broken", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, "", 1, "502"},
		{"cut short", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99") }, "", 1, "unexpected EOF"},
		{"login page", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }, "", 2, "not an ELF file"},
		{"another build", sendSelf, "", 2, "was not used"},
		{"too large", sendSelf, "1000", 2, "DEBUGINFOD_MAXSIZE"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				c.serve(w, r)
			}))
			defer server.Close()
			cache := t.TempDir()
			t.Setenv("DEBUGINFOD_URLS", strings.Replace(server.URL, "//", "//user:secret@", 1))
			t.Setenv("DEBUGINFOD_CACHE_PATH", cache)
			t.Setenv("DEBUGINFOD_MAXSIZE", c.maxSize)
			if t.Setenv("DEBUGINFOD_TIMEOUT", ""); strings.Contains(c.message, "TIMEOUT") {
				t.Setenv("DEBUGINFOD_TIMEOUT", "1")
			}
			var messages strings.Builder
			log := diag.New(&messages, "prof-sym", false)
			client, err := debuginfod.FromEnvironment(log)
			if err != nil {
				t.Fatal(err)
			}
			paths := client.Fetch("abcdef", "debuginfo") + client.Fetch("abcdef", "debuginfo")
			log.Flush()
			said := messages.String()
			if paths != "" || requests.Load() != c.requests || !strings.Contains(said, c.message) || (said == "") != (c.message == "") || strings.Contains(said, "secret") {
				t.Errorf("got %q after %d requests, and %q; want nothing after %d, and %q", paths, requests.Load(), said, c.requests, c.message)
			}
			if left, _ := os.ReadDir(cache + "/abcdef"); len(left) > 0 && c.message != "" {
				t.Errorf("the cache holds %v", left)
			}
		})
	}
}
