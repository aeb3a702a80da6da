package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// ConnectTimeout is short so that a machine with no network finds out quickly.
const ConnectTimeout = 5 * time.Second

// NewTransport returns the transport for downloads and for calls to models.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: ConnectTimeout}).DialContext,
		TLSHandshakeTimeout: 2 * ConnectTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 256, // the default of 2 would reconnect for most concurrent calls
		IdleConnTimeout:     time.Minute,
	}
}

var client = &http.Client{Transport: NewTransport()}

// attempt downloads the file once. Only a busy server and a broken transfer
// are worth another attempt: every other error is marked permanent.
func (r Request) attempt(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(r.Stall, func() { cancel(fmt.Errorf("the server sent nothing for %v", r.Stall)) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL, nil)
	if err != nil {
		return backoff.Permanent(withoutURL(err))
	}
	if r.Token != "" {
		req.Header.Set("Authorization", "Bearer "+r.Token)
	}
	offset := r.received()
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	resp, err := client.Do(req)
	if err != nil {
		return backoff.Permanent(cmp.Or(context.Cause(ctx), withoutURL(err)))
	}
	defer func() { _ = resp.Body.Close() }()
	sum := cmp.Or(r.SHA256, announcedSum(resp))
	switch code := resp.StatusCode; {
	case code == http.StatusOK:
		offset = 0
	case code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		return refusal(resp)
	case offset > 0 && code == http.StatusPartialContent && sum != "":
	case offset > 0 && (code == http.StatusPartialContent || code == http.StatusRequestedRangeNotSatisfiable):
		return cmp.Or(os.Remove(r.partPath()), errors.New("the download could not be resumed"))
	default:
		return backoff.Permanent(refusal(resp))
	}

	arrived, end := r.showProgress(resp.ContentLength)
	defer end()
	body := io.TeeReader(resp.Body, onWrite(func(n int) {
		watchdog.Reset(r.Stall)
		arrived(n)
	}))
	err = r.save(body, offset, sum)
	_, local := errors.AsType[*os.PathError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && r.received() > offset && sum != "":
		return context.Cause(ctx) // a stall after some progress
	case ctx.Err() != nil:
		return backoff.Permanent(context.Cause(ctx))
	case errors.Is(err, ErrChecksum) && offset == 0, local:
		return backoff.Permanent(err)
	}
	return err
}

func refusal(resp *http.Response) error {
	after := resp.Header.Get("Retry-After")
	wait, _ := time.ParseDuration(after + "s") // an absent or odd value asks for none
	if date, err := http.ParseTime(after); err == nil {
		wait = time.Until(date)
	}
	return statusError{resp.StatusCode, wait}
}

var errUnreachable = errors.New("cannot reach")

// withoutURL drops the address from a request's error: after a redirect it is long and signed. A failure
// to connect names only the host and the last cause, since a machine with no network meets it for every file.
func withoutURL(err error) error {
	request, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	address, _ := url.Parse(request.URL)
	if cause, ok := errors.AsType[*net.OpError](err); ok && address != nil && (cause.Op == "dial" || cause.Op == "proxyconnect") {
		host, causes := address.Host, strings.Split(cause.Error(), ": ")
		if cause.Op != "dial" {
			host = "the proxy for " + host
		}
		return fmt.Errorf("%w %s: %s", errUnreachable, host, causes[len(causes)-1])
	}
	return request.Err
}

// partPath is where the file lies until it is whole.
func (r Request) partPath() string {
	return filepath.Join(filepath.Dir(r.Path), "."+filepath.Base(r.Path)+".tmp")
}

// received is how many bytes earlier attempts have left.
func (r Request) received() int64 {
	info, err := os.Stat(r.partPath())
	if err != nil {
		return 0
	}
	return info.Size()
}

// save writes body from offset on, and gives the file its name if it has the
// checksum. What has come of a broken transfer is kept only if there is one.
func (r Request) save(body io.Reader, offset int64, wantSum string) error {
	part, mode := r.partPath(), os.O_APPEND
	if offset == 0 {
		mode = os.O_TRUNC
	}
	f, err := os.OpenFile(part, os.O_CREATE|os.O_WRONLY|mode, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, body)
	if err = cmp.Or(err, f.Sync(), f.Close()); err == nil {
		err = verify(part, wantSum)
	}
	if err == nil {
		return os.Rename(part, r.Path)
	}
	if wantSum == "" || errors.Is(err, ErrChecksum) {
		_ = os.Remove(part) // the failure to download is what matters
	}
	return err
}

// announcedSum returns the SHA-256 that a model hub gives for a large file,
// usually on the redirect to its storage. A plain ETag may be any hash.
func announcedSum(resp *http.Response) string {
	for ; resp != nil; resp = resp.Request.Response {
		tag := strings.Trim(resp.Header.Get("X-Linked-Etag"), `"`)
		if sum, err := hex.DecodeString(tag); err == nil && len(sum) == sha256.Size {
			return tag
		}
	}
	return ""
}

// onWrite is a writer that only reports how much it was given.
type onWrite func(n int)

func (f onWrite) Write(p []byte) (int, error) {
	f(len(p))
	return len(p), nil
}

const (
	megabyte = 1_000_000
	// quietBelow is the size under which a download ends too soon to be worth a line.
	quietBelow   = 2 * megabyte
	lineInterval = 10 * time.Second
)

// showProgress shows a download: as a bar on a terminal, and elsewhere as a line
// now and then. The total is negative if the server did not say.
func (r Request) showProgress(total int64) (arrived func(n int), end func()) {
	if f, ok := r.Progress.(*os.File); ok && total >= quietBelow && term.IsTerminal(int(f.Fd())) {
		bar := progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(f),
			progressbar.OptionSetDescription("Downloading "+r.Label),
			progressbar.OptionSetWidth(15),
			progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond))
		return func(n int) { _ = bar.Add(n) }, func() { fmt.Fprintln(f) } // a failure to draw must not stop the download
	} else if total >= quietBelow {
		fmt.Fprintf(r.Progress, "Downloading %s (%d MB)\n", r.Label, total/megabyte)
	}
	done, lastLine := 0, time.Now()
	return func(n int) {
		if done += n; time.Since(lastLine) >= lineInterval {
			lastLine = time.Now()
			fmt.Fprintf(r.Progress, "Downloading %s: %d MB so far\n", r.Label, done/megabyte)
		}
	}, func() {}
}
