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
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/evimem-go/evimem/internal/atomicfile"
)

// connectTimeout is short so that a machine with no network finds out quickly.
const connectTimeout = 5 * time.Second

var client = &http.Client{Transport: &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
	TLSHandshakeTimeout: 2 * connectTimeout,
	IdleConnTimeout:     DefaultStall,
	ForceAttemptHTTP2:   true,
}}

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
	resp, err := client.Do(req)
	if err != nil {
		return backoff.Permanent(cmp.Or(context.Cause(ctx), unreachable(err), withoutURL(err)))
	}
	defer func() { _ = resp.Body.Close() }()
	switch code := resp.StatusCode; {
	case code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		return &StatusError{code}
	case code != http.StatusOK:
		return backoff.Permanent(&StatusError{code})
	}

	progress := newProgress(r.Progress, r.Label, resp.ContentLength)
	defer progress.end()
	body := io.TeeReader(resp.Body, onWrite(func(n int) {
		watchdog.Reset(r.Stall)
		progress.add(n)
	}))
	err = save(r.Path, body, cmp.Or(r.SHA256, announcedSum(resp)))
	var local *os.PathError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return backoff.Permanent(context.Cause(ctx))
	case errors.Is(err, ErrChecksum) || errors.As(err, &local):
		return backoff.Permanent(err)
	}
	return err
}

// save puts body at path if it has the checksum. The caller holds the lock.
func save(path string, body io.Reader, wantSum string) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		sum := sha256.New()
		if _, err := io.Copy(io.MultiWriter(w, sum), body); err != nil {
			return err
		}
		if got := hex.EncodeToString(sum.Sum(nil)); wantSum != "" && !strings.EqualFold(got, wantSum) {
			return fmt.Errorf("%w: got SHA-256 %s, want %s", ErrChecksum, got, wantSum)
		}
		return nil
	})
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
