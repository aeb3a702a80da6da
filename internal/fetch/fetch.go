// Package fetch downloads files into a cache that several processes may share.
// A file appears under its name only when it is whole and has passed its check.
package fetch

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // Git names a file's content by it
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/internal/names"
)

const (
	attempts     = 3               // in a row that get no further
	longestWait  = 5 * time.Minute // the span of the hub's rate limit
	lockPoll     = 100 * time.Millisecond
	defaultStall = 30 * time.Second
)

// A Request names a file to download.
type Request struct {
	URL  string
	Path string // where the file belongs; missing folders are made
	// SHA256 is the content's checksum in hexadecimal. If it is empty, a
	// download is checked against the one that a model hub announces, if any.
	SHA256   string
	Progress io.Writer     // nil is silent
	Label    string        // what progress calls the file; by default, its name
	Token    string        // a bearer token, which does not follow a redirect to another domain
	Stall    time.Duration // how long the server may stay silent; zero means 30 seconds
}

// CacheDir returns the folder for downloads and cached model outputs:
// IRIS_CACHE, or else evimem in the user's cache folder. It may not exist yet.
func CacheDir() (string, error) {
	if dir := os.Getenv("IRIS_CACHE"); dir != "" {
		return dir, nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder (%w): set IRIS_CACHE", err)
	}
	return filepath.Join(dir, "evimem"), nil
}

// File makes sure that r.Path holds the file. One that is already there is
// kept, unless it fails r.SHA256: it is then replaced once a good copy has
// arrived. Of several processes that want the same file, one downloads it.
// A download that broke off goes on from there, if it has a checksum to prove the result.
func File(ctx context.Context, r Request) error {
	if r.satisfied() {
		return nil
	}
	r.Label, r.Stall = cmp.Or(r.Label, filepath.Base(r.Path)), cmp.Or(max(r.Stall, 0), defaultStall)
	r.Progress = cmp.Or(r.Progress, io.Discard)
	unlock, err := Lock(ctx, r.Path, r.Label, r.Progress)
	if err != nil {
		return err
	}
	defer unlock()
	if r.satisfied() {
		return nil
	}

	err = r.download(ctx)
	if err == nil || errors.Is(err, errUnreachable) {
		return err
	}
	return fmt.Errorf("download %s: %w", names.PublicURL(r.URL), err)
}

// download makes attempts for as long as they get further. The caller holds the lock.
func (r Request) download(ctx context.Context) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval = 200 * time.Millisecond
	furthest := r.received()
	for failures := 1; ; failures++ {
		err := r.attempt(ctx)
		if final, ok := errors.AsType[*backoff.PermanentError](err); ok {
			return final.Err
		}
		if received := r.received(); received > furthest {
			furthest, failures = received, 1
			pause.Reset()
		}
		wait := pause.NextBackOff()
		status, refused := errors.AsType[statusError](err)
		switch {
		case err == nil || failures == attempts:
			return err
		case refused && status.wait > longestWait:
			return fmt.Errorf("%w, and asks for a wait of %v", err, status.wait.Round(time.Second))
		case refused && status.wait > wait:
			wait = status.wait
			fmt.Fprintf(r.Progress, "The server asks for a wait of %v before %s\n", wait.Round(time.Second), r.Label)
		}
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Lock takes the lock that guards path across processes, and makes path's
// folder. If another holder makes it wait, it says so on progress, which may be nil.
func Lock(ctx context.Context, path, label string, progress io.Writer) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("make the download folder: %w", err)
	}
	lock := flock.New(path + ".lock")
	held, err := lock.TryLock()
	if err == nil && !held {
		fmt.Fprintf(cmp.Or(progress, io.Discard), "Waiting for another download of %s\n", label)
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// satisfied reports whether the file is there and passes its check.
func (r Request) satisfied() bool {
	info, err := os.Stat(r.Path)
	return err == nil && info.Mode().IsRegular() && verify(r.Path, r.SHA256) == nil
}

// verify checks a file against a SHA-256, unless that is empty.
func verify(path, want string) error {
	if want == "" {
		return nil
	}
	got, err := Checksum(path)
	if err == nil && !strings.EqualFold(got, want) {
		err = fmt.Errorf("%w: got SHA-256 %s, want %s", ErrChecksum, got, want)
	}
	return err
}

// Checksum returns the SHA-256 of a file's bytes, in hexadecimal.
func Checksum(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// ErrChecksum reports a download whose content is not the expected one.
var ErrChecksum = errors.New("wrong checksum")

// A statusError is a server's refusal.
type statusError struct {
	code int
	wait time.Duration // what its Retry-After asks for
}

func (e statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
}

// A HubFile is a file on the Hugging Face hub.
type HubFile struct {
	Endpoint   string // by default HF_ENDPOINT, or else Hugging Face
	Repository string
	Revision   string // a commit; empty for the main branch
	Name       string
}

// FromHub is [File] with the URL of a hub's file. A mirror may hold only the
// main branch, which is tried too if r has a checksum to prove that it is the same.
func FromHub(ctx context.Context, file HubFile, r Request) error {
	endpoint := strings.TrimRight(cmp.Or(file.Endpoint, os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	r.URL = endpoint + "/" + file.Repository + "/resolve/" + cmp.Or(file.Revision, "main") + "/" + file.Name
	err := File(ctx, r)
	if file.Revision != "" && r.SHA256 != "" && Refused(err, http.StatusNotFound, http.StatusForbidden) {
		file.Revision = ""
		return FromHub(ctx, file, r)
	}
	return err
}

// HubOffline reports whether HF_HUB_OFFLINE forbids requests to the model hub.
func HubOffline() bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE")))
}

// Refused reports whether err is a server's answer with one of the status codes.
func Refused(err error, codes ...int) bool {
	status, ok := errors.AsType[statusError](err)
	return ok && slices.Contains(codes, status.code)
}

// A Tree names some files of a commit on GitHub. The commit's listing says which
// files there are and gives the hash of each, so none need be known beforehand.
type Tree struct {
	Listing  string         // the URL of the commit's recursive tree
	URL      string         // a file's path is added to it
	Match    *regexp.Regexp // the paths that are wanted
	Folder   string         // where they belong
	Offline  bool           // only check what is there
	Progress io.Writer      // nil is silent
}

type blob struct {
	Path, Type, SHA string
	Size            int64
}

// Fetch makes sure that the folder holds a good copy of each file.
func (t Tree) Fetch(ctx context.Context) error {
	blobs, err := t.list(ctx)
	if err != nil {
		return err
	}
	var size int64
	blobs = slices.DeleteFunc(blobs, t.has)
	for _, b := range blobs {
		size += b.Size
	}
	switch {
	case len(blobs) == 0:
		return nil
	case t.Offline:
		return fmt.Errorf("offline, with no good copy of %s in the cache", blobs[0].Path)
	case t.Progress != nil:
		fmt.Fprintf(t.Progress, "Downloading %d files (%.1f MB) to %s\n", len(blobs), float64(size)/1e6, t.Folder)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, b := range blobs {
		group.Go(func() error { return t.get(ctx, b) })
	}
	return group.Wait()
}

// list keeps the listing beside the files, so that later runs ask for nothing.
func (t Tree) list(ctx context.Context) ([]blob, error) {
	request := Request{URL: t.Listing, Path: filepath.Join(t.Folder, ".tree.json")}
	if t.Offline && !request.satisfied() {
		return nil, errors.New("offline, with no copy in the cache")
	}
	if err := File(ctx, request); err != nil {
		return nil, err
	}
	var listing struct {
		Tree      []blob
		Truncated bool
	}
	text, err := os.ReadFile(request.Path)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &listing)
	blobs := slices.DeleteFunc(listing.Tree, func(b blob) bool {
		return b.Type != "blob" || !filepath.IsLocal(b.Path) || !t.Match.MatchString(b.Path)
	})
	if err != nil || listing.Truncated || len(blobs) == 0 {
		return nil, errors.Join(errors.New("the commit's listing is incomplete"), os.Remove(request.Path))
	}
	return blobs, nil
}

func (t Tree) get(ctx context.Context, b blob) error {
	path := filepath.Join(t.Folder, b.Path)
	if ctx.Err() != nil || t.has(b) { // another process may have fetched it
		return ctx.Err()
	}
	_ = os.Remove(path) // a damaged copy, if any
	if err := File(ctx, Request{URL: t.URL + (&url.URL{Path: b.Path}).EscapedPath(), Path: path}); err != nil {
		return err
	}
	if !t.has(b) {
		return errors.Join(fmt.Errorf("%s: %w", b.Path, ErrChecksum), os.Remove(path))
	}
	return nil
}

// has reports whether the file is there, with the hash that Git gives it.
func (t Tree) has(b blob) bool {
	content, err := os.ReadFile(filepath.Join(t.Folder, b.Path))
	sum := sha1.New() //nolint:gosec // see the import
	fmt.Fprintf(sum, "blob %d\x00", len(content))
	sum.Write(content)
	return err == nil && fmt.Sprintf("%x", sum.Sum(nil)) == b.SHA
}
