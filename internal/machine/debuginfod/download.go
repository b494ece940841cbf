package debuginfod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/machine/object"
)

// progressStep is how much must arrive within each time-out.
const progressStep = 100 << 10

var (
	errNotFound = errors.New("not found")
	errStalled  = errors.New("it is too slow (see DEBUGINFOD_TIMEOUT)")
	errTooLong  = errors.New("it took longer than DEBUGINFOD_MAXTIME")
	errTooLarge = errors.New("it is larger than DEBUGINFOD_MAXSIZE")
)

// transferError is a connection that failed or stalled, which is worth another try.
type transferError struct {
	error
	answered bool // the response had begun
}

func (e transferError) Unwrap() error { return e.error }

func (c *Client) downloadWithRetries(s *server, q query) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), c.limits.maxTime, errTooLong)
	defer cancel()
	for retries := int64(0); ; retries++ {
		err := c.download(ctx, s, q)
		if !errors.As(err, new(transferError)) || retries >= c.limits.retries || ctx.Err() != nil {
			return err
		}
	}
}

// download makes one try, and puts the file into the cache only when it is whole and verified.
func (c *Client) download(ctx context.Context, s *server, q query) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.limits.timeout, func() { cancel(errStalled) })
	defer watchdog.Stop()
	body, err := c.open(ctx, s, q)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()

	folder := filepath.Dir(q.cached)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(folder, q.artifact+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	copyErr := c.copyBody(partial, body, watchdog)
	if err := cmp.Or(copyErr, partial.Close()); err != nil {
		return err
	}
	if err := q.verify(partial.Name()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), q.cached)
}

func (c *Client) copyBody(file io.Writer, body io.Reader, watchdog *time.Timer) error {
	body = io.LimitReader(body, c.limits.maxSize+1)
	var total int64
	for {
		n, err := io.CopyN(file, body, progressStep)
		total += n
		switch {
		case total > c.limits.maxSize:
			return errTooLarge
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, new(*fs.PathError)): // a full disk, say
			return err
		case err != nil:
			return transferError{error: err, answered: true}
		}
		watchdog.Reset(c.limits.timeout)
	}
}

// open starts to read a file from a server, or from a folder that is laid out like one.
func (c *Client) open(ctx context.Context, s *server, q query) (io.ReadCloser, error) {
	if s.address.Scheme == "file" {
		file, err := object.OpenRegular(filepath.Join(s.address.Path, "buildid", q.buildID, q.artifact, q.source))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errNotFound
		}
		return file, err
	}
	request, err := c.request(ctx, s, q)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, transferError{error: errors.Unwrap(err)} // without the URL, which may hold a password
	}
	if err := c.refusal(response); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response.Body, nil
}

func (c *Client) request(ctx context.Context, s *server, q query) (*http.Request, error) {
	steps := []string{"buildid", q.buildID, q.artifact}
	for name := range strings.SplitSeq(q.source, "/") {
		// Servers read a plus sign, as in "c++", as a space.
		steps = append(steps, strings.ReplaceAll(url.PathEscape(name), "+", "%2B"))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.address.JoinPath(steps...).String(), nil)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	request.Header = c.headers.Clone()
	request.Host = cmp.Or(c.headers.Get("Host"), request.Host)
	if c.limits.maxSize != unlimited {
		request.Header.Set("X-Debuginfod-Maxsize", strconv.FormatInt(c.limits.maxSize, 10))
	}
	return request, nil
}

// refusal returns why a response does not bring the file, or nil.
func (c *Client) refusal(response *http.Response) error {
	switch {
	case response.StatusCode == http.StatusNotFound:
		return errNotFound
	case response.StatusCode == http.StatusNotAcceptable:
		return errTooLarge
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered %s", response.Status)
	case response.ContentLength > c.limits.maxSize:
		return errTooLarge
	}
	return nil
}
