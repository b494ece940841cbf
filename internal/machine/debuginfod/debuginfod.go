// Package debuginfod downloads binaries and debug files by build ID. It shares
// its settings and its cache with the client of elfutils.
package debuginfod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
)

const (
	defaultTimeout = 90 * time.Second
	// progressStep is how much must arrive within each time-out.
	progressStep = 100 << 10
	// missLifetime is how long an empty file in the cache stands for "not found".
	missLifetime = 10 * time.Minute
)

// Client asks servers in turn, and gives up on one that fails.
type Client struct {
	servers []*url.URL
	failed  map[*url.URL]bool
	cache   string
	timeout time.Duration
	maxSize int64
	log     *diag.Log
}

// FromEnvironment returns a client of the servers in DEBUGINFOD_URLS, or nil if there are none.
func FromEnvironment(log *diag.Log) (*Client, error) {
	c := &Client{failed: map[*url.URL]bool{}, cache: os.Getenv("DEBUGINFOD_CACHE_PATH"), timeout: defaultTimeout, maxSize: math.MaxInt64 - 1, log: log}
	for address := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		if strings.HasPrefix(address, "ima:") { // a policy on signatures, not a server
			continue
		}
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		server, err := url.Parse(address)
		if err != nil {
			return nil, fmt.Errorf("DEBUGINFOD_URLS: %w", errors.Unwrap(err))
		}
		c.servers = append(c.servers, server)
	}
	if len(c.servers) == 0 {
		return nil, nil
	}
	seconds, err := setting("DEBUGINFOD_TIMEOUT", "seconds", int64(defaultTimeout/time.Second))
	if err != nil {
		return nil, err
	}
	c.timeout = time.Duration(min(seconds, math.MaxInt32)) * time.Second
	if c.maxSize, err = setting("DEBUGINFOD_MAXSIZE", "bytes", c.maxSize); err != nil {
		return nil, err
	}
	if c.cache == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no folder for debuginfod's cache: %w; set DEBUGINFOD_CACHE_PATH", err)
		}
		c.cache = filepath.Join(dir, "debuginfod_client")
	}
	return c, nil
}

// setting reads a limit, which zero or less lifts.
func setting(name, unit string, otherwise int64) (int64, error) {
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s=%q: want a whole number of %s", name, text, unit)
	}
	if n <= 0 || n == math.MaxInt64 {
		n = math.MaxInt64 - 1
	}
	return n, nil
}

var (
	errNotFound = errors.New("not found")
	errStalled  = errors.New("it is too slow (see DEBUGINFOD_TIMEOUT)")
)

// badFileError is a fault of one download, after which its server is still asked for others.
type badFileError struct{ error }

// Fetch returns the path of a build's "debuginfo" or "executable" in the cache, or "".
// buildID must be hexadecimal.
func (c *Client) Fetch(buildID, artifact string) string {
	path := filepath.Join(c.cache, buildID, artifact)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return path
	} else if err == nil && time.Since(info.ModTime()) < missLifetime {
		return ""
	}
	misses := 0
	for _, server := range c.servers {
		if c.failed[server] {
			continue
		}
		switch err := c.download(server.JoinPath("buildid", buildID, artifact), buildID, path); {
		case err == nil:
			return path
		case errors.Is(err, errNotFound):
			misses++
		case errors.As(err, new(badFileError)):
			c.log.Repeatf("debuginfod server %s: the %s of build %s was not used: %v", server.Redacted(), artifact, buildID, err)
		default:
			c.failed[server] = true
			c.log.Warnf("debuginfod server %s is not asked again: %v", server.Redacted(), err)
		}
	}
	if misses == len(c.servers) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.Remove(path)
		if marker, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil { // without it, the next run just asks again
			_ = marker.Close()
		}
	}
	return ""
}

func (c *Client) download(address *url.URL, buildID, path string) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	watchdog := time.AfterFunc(c.timeout, func() { cancel(errStalled) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which the message has
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return errNotFound
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("it answered %s", response.Status)
	case response.ContentLength > c.maxSize:
		return errTooLarge
	}
	return save(path, buildID, func(file io.Writer) error {
		body := io.LimitReader(response.Body, c.maxSize+1)
		for total := int64(0); ; watchdog.Reset(c.timeout) {
			n, err := io.CopyN(file, body, progressStep)
			if total += n; total > c.maxSize {
				return errTooLarge
			} else if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
}

var errTooLarge = badFileError{errors.New("it is larger than DEBUGINFOD_MAXSIZE")}

// save puts a file into the cache only when it is whole and of the right build.
func save(path, buildID string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	if err := errors.Join(write(partial), partial.Close()); err != nil {
		return err
	}
	file, err := object.Open(partial.Name())
	if err != nil {
		return badFileError{errors.Unwrap(err)}
	}
	defer file.Close()
	if !object.SameBuild(buildID, file.BuildID) {
		return badFileError{errors.New("it has a different build ID")}
	}
	return os.Rename(partial.Name(), path)
}
