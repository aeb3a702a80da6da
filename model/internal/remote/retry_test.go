package remote

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evimem-go/evimem/model"
)

// These tests run on a fake clock, and their attempts are functions: nothing is sent.

func newRoute(t *testing.T, e model.Endpoint) *route {
	t.Helper()
	e.BaseURL = "http://example.test/v1"
	c, err := NewClient(e, "", "")
	if err != nil {
		t.Fatal(err)
	}
	return &route{client: c, name: "m"}
}

// script returns the errors in order, and then repeats the last.
func script(errs ...error) attempt {
	return func(context.Context) error {
		err := errs[0]
		if len(errs) > 1 {
			errs = errs[1:]
		}
		return err
	}
}

func httpError(status int, retryAfter, body string) error {
	return statusFailure(status, http.Header{"Retry-After": {retryAfter}}, []byte(body))
}

func geminiQuota(id string) string {
	return `{"error": {"code": 429, "message": "You exceeded your current quota, please check your plan and billing details.",
		"details": [{"violations": [{"quotaId": "` + id + `"}]}, {"retryDelay": "2s"}]}}`
}

func TestRequestedWaitIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			err  error
			want time.Duration
		}{
			{httpError(429, time.Now().Add(9*time.Second).UTC().Format(http.TimeFormat), ""), 9 * time.Second},
			{httpError(429, "", geminiQuota("GenerateRequestsPerMinutePerProjectPerModel")), 2 * time.Second},
			{httpError(429, "30", ""), 30 * time.Second},
			{httpError(503, "1.5", ""), 1500 * time.Millisecond},
			{httpError(429, "", "Rate limit reached. Please try again in 1m3.5s."), 63500 * time.Millisecond},
		} {
			start := time.Now()
			if err := newRoute(t, model.Endpoint{}).call(t.Context(), script(c.err, nil), nil); err != nil || time.Since(start) != c.want {
				t.Errorf("%v: got %v after %v, want a wait of %v", c.err, err, time.Since(start), c.want)
			}
		}
	})
}

func TestHowSoonALastingFaultIsFatal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			err, want error
			within    time.Duration
		}{
			{httpError(429, "", geminiQuota("GenerateRequestsPerDayPerProjectPerModel")), model.ErrQuota, 0},
			{httpError(429, "", "You exceeded your current quota"), model.ErrQuota, 0},
			{httpError(429, "3600", ""), model.ErrQuota, 0},
			{httpError(429, "", "slow down"), model.ErrQuota, 130 * time.Second},
			{httpError(400, "", `{"error":{"message":"Model Not Exist"}}`), model.ErrUnknownModel, 0},
			{httpError(400, "", `{"detail":"Server is pinned to 'a'; requested 'b'."}`), model.ErrUnknownModel, 0},
			{&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}, model.ErrServerDown, time.Second},
			{httpError(500, "", ""), model.ErrServerDown, 9 * time.Second},
		} {
			l, start := newRoute(t, model.Endpoint{}), time.Now()
			var err error
			for calls := 0; calls < suspectAfter && !model.IsFatal(err); calls++ {
				err = l.call(t.Context(), script(c.err), script(c.err))
			}
			if !errors.Is(err, c.want) || time.Since(start) > c.within {
				t.Errorf("%v: got %v after %v", c.err, err, time.Since(start))
			}
		}
	})
}

func TestABusyServerIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ready := time.Now().Add(2 * time.Minute)
		err := newRoute(t, model.Endpoint{}).call(t.Context(), func(context.Context) error {
			if time.Now().Before(ready) {
				return httpError(503, "", "Loading model")
			}
			return nil
		}, nil)
		if err != nil {
			t.Error(err)
		}
	})
}

func TestOne429PausesEveryCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := newRoute(t, model.Endpoint{}), time.Now()
		go func() { _ = l.call(t.Context(), script(httpError(429, "20", ""), nil), nil) }()
		synctest.Wait()
		if err := l.call(t.Context(), script(nil), nil); err != nil || time.Since(start) != 20*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestRateLimitSpacesRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := newRoute(t, model.Endpoint{RequestsPerMinute: 30}), time.Now()
		sent := make([]time.Duration, 3)
		var callers sync.WaitGroup
		for i := range sent {
			callers.Go(func() {
				_ = l.call(t.Context(), func(context.Context) error { sent[i] = time.Since(start); return nil }, nil)
			})
		}
		callers.Wait()
		if slices.Sort(sent); !slices.Equal(sent, []time.Duration{0, 2 * time.Second, 4 * time.Second}) {
			t.Errorf("sent at %v", sent)
		}
	})
}

func TestErrorsOfAnyShapeAreShown(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":"plain"}`: "plain",
		`{"error":{"message":"Unsupported value","param":"temperature"}}`:           "Unsupported value (temperature)",
		`{"object":"error","message":"top level"}`:                                  "top level",
		`[{"error":{"message":"in a list"}}]`:                                       "in a list",
		`{"detail":[{"loc":["body","max_tokens"],"msg":"extra","input":"a text"}]}`: "extra (body; max_tokens)",
		`{"error":{"message":"Provider failed","metadata":{"raw":"the cause"}}}`:    "Provider failed (the cause)",
		"not JSON": "not JSON",
		"":         "Bad Request",
	} {
		if got := httpError(400, "", body).Error(); got != "HTTP 400: "+want {
			t.Errorf("%s: got %q", body, got)
		}
	}
}

func TestBadSettingsAreRefusedWithoutBeingQuoted(t *testing.T) {
	for _, c := range []struct {
		endpoint model.Endpoint
		want     string
	}{
		{model.Endpoint{}, "set THE_KEY"},
		{model.Endpoint{BaseURL: "example.test:8000/v1?key=secret"}, "not of the form"},
		{model.Endpoint{BaseURL: "http://ann:secret@example.test:port"}, "not of the form"},
		{model.Endpoint{APIKey: "secret\nsecret"}, "line break"},
		{model.Endpoint{APIKey: "secret", Timeout: -1}, "time-out"},
		{model.Endpoint{APIKey: "secret", RequestsPerMinute: -1}, "per minute"},
	} {
		_, err := NewClient(c.endpoint, "https://example.test", "THE_KEY")
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if _, err := NewClient(model.Endpoint{Offline: true}, "https://example.test", "THE_KEY"); err != nil {
		t.Errorf("offline needs no key, but got %v", err)
	}
}

func FuzzStatusFailure(f *testing.F) {
	f.Add(429, "2", geminiQuota("PerDay"))
	f.Add(400, "-1", `{"detail":[{"loc":["body",0],"msg":"a\nb"}]}`)
	f.Fuzz(func(t *testing.T, status int, retryAfter, body string) {
		failure := asFailure(httpError(status, retryAfter, body+" the-whole-secret"))
		line := secrets{"the-whole-secret"}.line(failure.Error())
		if failure.wait < 0 || strings.ContainsAny(line, "\r\n\x1b") || strings.Contains(line, "the-whole-secret") {
			t.Errorf("wait %v, line %q", failure.wait, line)
		}
	})
}
