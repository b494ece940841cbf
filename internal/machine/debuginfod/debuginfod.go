// Package debuginfod downloads binaries, debug files and sources by build ID. It
// follows the client of elfutils, and shares its settings and its cache with that.
//
// A [Client] looks in the cache, and then asks each server in turn. What goes wrong
// with one file costs only that file. Since gdb and others trust the cache, a
// download enters it only when it is whole and of the build that was asked for.
package debuginfod

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
)

// Client fetches files from the servers of DEBUGINFOD_URLS.
type Client struct {
	servers []*server
	cache   string
	headers http.Header
	limits  limits
	missed  map[string]bool // paths in the cache that no server could fill in this run
	log     *diag.Log
}

type server struct {
	address      *url.URL
	mustBeSigned bool // it follows ima:enforcing
	abandoned    bool
	// unanswered is the build of the last request, if that got no answer at all.
	unanswered string
}

// query is one file that is wanted.
type query struct {
	buildID  string
	artifact string // "debuginfo", "executable" or "source"
	source   string // the absolute path of a source file
	cached   string // its place in the cache
}

// Fetch returns the path of a build's "debuginfo" or "executable" in the cache, or "".
func (c *Client) Fetch(buildID, artifact string) string {
	return c.fetch(query{buildID: buildID, artifact: artifact, cached: filepath.Join(c.cache, buildID, artifact)})
}

// FetchSource returns the path in the cache of a source file, given as the build's DWARF names it, or "".
// c may be nil.
func (c *Client) FetchSource(buildID, path string) string {
	if c == nil || !strings.HasPrefix(path, "/") {
		return ""
	}
	// Nothing in a source file shows its build, so it gets a name under which no other client looks.
	name := fmt.Sprintf("source-%x", sha256.Sum256([]byte(path)))
	return c.fetch(query{
		buildID: buildID, artifact: "source", source: filepath.Clean(path),
		cached: filepath.Join(c.cache, buildID, name),
	})
}

func (c *Client) fetch(q query) string {
	if q.buildID == "" || strings.Trim(q.buildID, "0123456789abcdef") != "" || c.missed[q.cached] {
		return ""
	}
	if info, err := os.Stat(q.cached); err == nil {
		if info.Size() > 0 {
			return q.cached
		}
		if time.Since(info.ModTime()) < c.missLifetime() {
			return ""
		}
	}
	denials := 0
	for _, s := range c.servers {
		err := c.ask(s, q)
		if err == nil {
			return q.cached
		}
		if errors.Is(err, errNotFound) {
			denials++
		}
	}
	c.missed[q.cached] = true
	if denials == len(c.servers) { // any other failure may be ours alone, and must not stop gdb from asking
		markMissing(q.cached)
	}
	return ""
}

var (
	errAbandoned = errors.New("the server is not asked")
	errUnsigned  = errors.New("ima:enforcing asks for signatures, which cannot be checked here; " +
		"fetch its files with debuginfod-find, or put ima:ignore before it")
)

// ask downloads a file from one server, and tells the user of any failure but "not found".
func (c *Client) ask(s *server, q query) error {
	if s.abandoned {
		return errAbandoned
	}
	err := errUnsigned
	if !s.mustBeSigned {
		err = c.downloadWithRetries(s, q)
	}
	switch {
	case s.isHopeless(q, err):
		s.abandoned = true
		c.log.Warnf("debuginfod server %s is not asked again: %v", s.address.Redacted(), err)
	case err != nil && !errors.Is(err, errNotFound):
		c.log.Repeatf("debuginfod server %s: the %s of build %s was not used: %v",
			s.address.Redacted(), q.artifact, q.buildID, err)
	}
	return err
}

// isHopeless notes the outcome of a query, and reports whether more would only cost time:
// the server cannot be reached, or has left two builds in a row without any answer.
func (s *server) isHopeless(q query, err error) bool {
	broken, isBroken := errors.AsType[transferError](err)
	if !isBroken || broken.answered {
		s.unanswered = ""
		return s.mustBeSigned
	}
	previous := s.unanswered
	s.unanswered = q.buildID
	network, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && network.Op == "dial" || previous != "" && previous != q.buildID
}

// markMissing leaves the empty file that stands for "not found". Without it, the next run just asks again.
func markMissing(path string) {
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		_ = os.Remove(path)
	}
	if marker, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = marker.Close()
	}
}

// verify checks that a downloaded file is the one that was asked for.
func (q query) verify(path string) error {
	if q.source != "" {
		return nil
	}
	file, err := object.Open(path)
	if err != nil {
		return errors.Unwrap(err) // without the temporary path
	}
	defer file.Close()
	if !object.SameBuild(q.buildID, file.BuildID) {
		return errors.New("it has a different build ID")
	}
	return nil
}
