package debuginfod

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/diag/plaintext"
)

// The defaults are those of elfutils.
const (
	defaultTimeoutSeconds = 90
	defaultRetries        = 2
	defaultMissLifetime   = 10 * time.Minute
)

// unlimited stands for a limit that is lifted. It leaves room to count one byte more.
const unlimited = math.MaxInt64 - 1

// limits bounds each download.
type limits struct {
	timeout time.Duration // for each progressStep bytes
	maxTime time.Duration
	maxSize int64
	retries int64
}

// FromEnvironment returns a client of the servers in DEBUGINFOD_URLS, or nil if there are none.
func FromEnvironment(log *diag.Log) (*Client, error) {
	servers, err := readServers()
	if len(servers) == 0 {
		return nil, err
	}
	c := &Client{servers: servers, missed: map[string]bool{}, log: log}
	c.limits, err = readLimits()
	if err != nil {
		return nil, err
	}
	c.cache, err = cacheFolder()
	if err != nil {
		return nil, err
	}
	c.headers, err = readHeaders()
	if err != nil {
		log.Warnf("DEBUGINFOD_HEADERS_FILE: %v", err)
	}
	return c, nil
}

// readServers parses DEBUGINFOD_URLS, in which a policy on signatures governs the addresses after it.
func readServers() ([]*server, error) {
	var servers []*server
	mustBeSigned := false
	for word := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		policy, isPolicy := strings.CutPrefix(word, "ima:")
		if isPolicy {
			mustBeSigned = policy == "enforcing" || mustBeSigned && policy != "ignore"
			continue
		}
		if !strings.Contains(word, "://") && !strings.HasPrefix(word, "file:/") {
			word = "http://" + word
		}
		address, err := url.Parse(word)
		if err != nil {
			return nil, fmt.Errorf("DEBUGINFOD_URLS: %w", errors.Unwrap(err))
		}
		servers = append(servers, &server{address: address, mustBeSigned: mustBeSigned})
	}
	return servers, nil
}

func readLimits() (limits, error) {
	timeout, timeoutErr := readNumber("DEBUGINFOD_TIMEOUT", "seconds", defaultTimeoutSeconds)
	maxTime, maxTimeErr := readNumber("DEBUGINFOD_MAXTIME", "seconds", 0)
	maxSize, maxSizeErr := readNumber("DEBUGINFOD_MAXSIZE", "bytes", 0)
	retries, retriesErr := readNumber("DEBUGINFOD_RETRY_LIMIT", "tries", defaultRetries)
	l := limits{timeout: duration(timeout), maxTime: duration(maxTime), maxSize: lifted(maxSize), retries: retries}
	return l, errors.Join(timeoutErr, maxTimeErr, maxSizeErr, retriesErr)
}

func readNumber(name, unit string, otherwise int64) (int64, error) {
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s=%q: want a whole number of %s", name, text, unit)
	}
	return n, nil
}

// lifted takes a limit of zero or less for none.
func lifted(limit int64) int64 {
	if limit <= 0 {
		return unlimited
	}
	return min(limit, unlimited)
}

func duration(seconds int64) time.Duration {
	return time.Duration(min(lifted(seconds), math.MaxInt32)) * time.Second
}

// readHeaders returns the "Name: value" lines of DEBUGINFOD_HEADERS_FILE.
// Its errors never quote a line, which may hold a token.
func readHeaders() (http.Header, error) {
	headers := http.Header{}
	path := os.Getenv("DEBUGINFOD_HEADERS_FILE")
	if path == "" {
		return headers, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return headers, err
	}
	for i, line := range strings.Split(string(plaintext.Bytes(data)), "\n") {
		name, value, hasColon := strings.Cut(strings.TrimSpace(line), ":")
		switch {
		case hasColon && name != "" && !strings.ContainsAny(name, " \t"):
			headers.Add(name, strings.TrimSpace(value))
		case name != "" && err == nil:
			err = fmt.Errorf("line %d of %s is not sent: want Name: value", i+1, path)
		}
	}
	return headers, err
}

func cacheFolder() (string, error) {
	if folder := os.Getenv("DEBUGINFOD_CACHE_PATH"); folder != "" {
		return folder, nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		former := filepath.Join(home, ".debuginfod_client_cache") // elfutils keeps to it where it exists
		if _, err := os.Stat(former); err == nil {
			return former, nil
		}
	}
	folder, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder for debuginfod's cache: %w; set DEBUGINFOD_CACHE_PATH", err)
	}
	return filepath.Join(folder, "debuginfod_client"), nil
}

// missLifetime returns how long an empty file in the cache stands for "not found".
func (c *Client) missLifetime() time.Duration {
	text, _ := os.ReadFile(filepath.Join(c.cache, "cache_miss_s")) // without the file, there is no number
	seconds, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32)
	if err != nil {
		return defaultMissLifetime
	}
	return time.Duration(seconds) * time.Second
}
