package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/model"
)

const (
	firstBackOff   = 50 * time.Millisecond
	longestBackOff = 30 * time.Second
	longestWait    = 5 * time.Minute  // a server that asks for more has no quota left
	throttleLimit  = 90 * time.Second // of 429s with no success between: more than any per-minute window
	timeoutTries   = 3
	fewRetries     = 3 // while no call is getting through
	// suspectAfter is how many calls in a row may fail, with no success between,
	// before the server itself is in doubt.
	suspectAfter = 3
)

// A route is the way to one model of an endpoint, with what is known of its health.
type route struct {
	client *Client
	name   string

	mu          sync.Mutex
	lastSuccess time.Time
	givenUp     int       // calls given up since lastSuccess
	pausedUntil time.Time // set by a 429, for all callers
}

// Name returns the model's name.
func (r *route) Name() string { return r.name }

// Address implements model.Remote.
func (r *route) Address() string { return r.client.secrets.hideLong(r.client.Base.String()) }

// An attempt sends a request once.
type attempt func(context.Context) error

// call sends a request until it succeeds or is not worth sending again. A rejection
// comes back as a *failure, so that the caller can try another form of the request,
// and must then go through settle. Any other error is safe to show.
func (r *route) call(ctx context.Context, send, probe attempt) error {
	if r.client.endpoint.Offline {
		return fmt.Errorf("%s at %s: %w", r.name, r.Address(), model.ErrNotCached)
	}
	started := time.Now()
	err := r.retry(ctx, send)
	if f, ok := errors.AsType[*failure](err); ok && f.kind != invalid {
		return r.settle(ctx, started, f, probe)
	}
	return err
}

// causes are what a failure is put down to once it is known to last.
var causes = map[kind]error{
	flaky: model.ErrServerDown, busy: model.ErrServerDown, timedOut: model.ErrServerDown, unreachable: model.ErrServerDown,
	throttled: model.ErrQuota, unpaid: model.ErrQuota, noQuota: model.ErrQuota,
	invalid: model.ErrRejected, blocked: model.ErrBlocked, badKey: model.ErrBadKey, noModel: model.ErrUnknownModel,
}

// settle turns a call's last failure into an error that is safe to show. The probe is a
// trivial request that tells a server which chokes on this request alone from one that
// takes none, since it is dead or does not serve this region.
func (r *route) settle(ctx context.Context, started time.Time, f *failure, probe attempt) error {
	lasts := f.kind != refused
	switch f.kind {
	case unpaid:
		lasts = r.try(ctx, probe) != nil
	case flaky, busy, timedOut, invalid:
		lasts = r.giveUp(started, f) && r.try(ctx, probe) != nil && r.try(ctx, probe) != nil
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case lasts:
		return r.because(causes[f.kind], f)
	}
	return fmt.Errorf("%s at %s: %s", r.name, r.Address(), r.client.secrets.line(f.Error()))
}

func (r *route) because(cause error, f *failure) error {
	message := r.client.secrets.line(f.Error())
	switch {
	case f.kind == badKey && r.client.endpoint.APIKey == "":
		message += " (no key was given)"
	case f.status == http.StatusNotFound && r.client.Base.Path == "" && !strings.Contains(f.message, r.name):
		message += " (should the base URL end in /v1?)"
	}
	return fmt.Errorf("%s at %s: %w: %s", r.name, r.Address(), cause, message)
}

func (r *route) retry(ctx context.Context, send attempt) error {
	pause := backoff.ExponentialBackOff{
		InitialInterval: firstBackOff, MaxInterval: longestBackOff, Multiplier: 2, RandomizationFactor: 0.25,
	}
	failures := make(map[kind]int)
	var firstFailure time.Time
	for {
		err := r.try(ctx, send)
		f, ok := errors.AsType[*failure](err)
		if !ok {
			return err
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		failures[f.kind]++
		if !r.worthRetrying(f, failures[f.kind], firstFailure) {
			return f
		}
		if err := fetch.Sleep(ctx, max(f.wait, pause.NextBackOff())); err != nil {
			return err
		}
	}
}

// worthRetrying judges a call's nth failure of one kind. To wait out a 429, it pauses all callers.
func (r *route) worthRetrying(f *failure, n int, firstFailure time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	retries := r.client.endpoint.Retries
	if r.givenUp > 0 {
		retries = min(retries, fewRetries)
	}
	switch f.kind {
	case flaky:
		return n <= retries && f.wait <= longestWait
	case busy:
		return n <= 2*retries && f.wait <= longestWait
	case timedOut:
		return n <= retries && n < timeoutTries
	case unreachable:
		// A server that has never answered is more likely mistyped than restarting.
		if r.lastSuccess.IsZero() {
			return n <= min(retries, fewRetries) && time.Since(firstFailure) < fetch.ConnectTimeout
		}
		return n <= retries
	case throttled:
		othersGetThrough := time.Since(r.lastSuccess) < throttleLimit && time.Since(firstFailure) < 2*longestWait
		again := n < 3 || othersGetThrough || time.Since(firstFailure) < throttleLimit
		if again && f.wait > time.Until(r.pausedUntil) {
			r.pausedUntil = time.Now().Add(f.wait)
		}
		return again
	}
	return false
}

// try makes one attempt, as soon as the rate limit and the budget allow.
func (r *route) try(ctx context.Context, send attempt) error {
	r.mu.Lock()
	paused := time.Until(r.pausedUntil)
	r.mu.Unlock()
	if err := fetch.Sleep(ctx, paused); err != nil {
		return err
	}
	if err := r.client.limiter.Wait(ctx); err != nil {
		return err
	}
	if err := model.CheckBudget(ctx, r.name); err != nil {
		return err
	}
	timeout := r.client.endpoint.Timeout
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := send(limited)
	switch {
	case err == nil:
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lastSuccess, r.givenUp = time.Now(), 0
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return &failure{kind: timedOut, message: fmt.Sprintf("no reply within %v", timeout)}
	}
	return asFailure(err)
}

// giveUp notes that a call has used its retries, and reports whether the
// server is now in doubt.
func (r *route) giveUp(started time.Time, f *failure) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastSuccess.After(started) {
		return false
	}
	r.givenUp++
	return r.givenUp >= suspectAfter || f.kind == timedOut
}
