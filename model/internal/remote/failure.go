package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A kind says what to do about a failure.
type kind int

const (
	flaky       kind = iota // a 5xx, a dropped connection or a garbled body: try again
	busy                    // 503: overloaded, or loading the model; try again for longer
	timedOut                // try again, but not often
	unreachable             // nothing listens: try again briefly
	throttled               // wait
	invalid                 // the request was rejected; another form of it may do
	refused                 // this request will never succeed
	blocked                 // by a safety filter
	unpaid                  // 402: the credit is spent, or too small for this request
	badKey
	noQuota
	noModel
)

// A failure is one failed attempt. Its message may hold secrets.
type failure struct {
	kind    kind
	status  int // 0 if there was no HTTP error
	message string
	wait    time.Duration // how long the server asked to be left alone
}

func (f *failure) Error() string {
	if f.status == 0 {
		return f.message
	}
	return fmt.Sprintf("HTTP %d: %s", f.status, cmp.Or(f.message, http.StatusText(f.status)))
}

func (f *failure) tooLong() bool {
	return f.status == http.StatusRequestEntityTooLarge || saysTooLong.MatchString(f.message)
}

// rejection returns the failure in err if another form of the request may do, or else nil.
func rejection(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok && f.kind == invalid {
		return f
	}
	return nil
}

// Refusal returns an error that fails one request and is not retried.
func Refusal(format string, args ...any) error {
	return &failure{kind: refused, message: fmt.Sprintf(format, args...)}
}

// Garbled returns the error for a body that is not what the protocol promises.
// The request is retried.
func Garbled(body []byte) error {
	return &failure{kind: flaky, message: "garbled reply: " + cmp.Or(strings.TrimSpace(clip(body)), "no body")}
}

// clip keeps far more than an error will show, so that no secret is cut in half
// before it is hidden.
func clip(body []byte) string { return string(body[:min(len(body), 16<<10)]) }

// asFailure takes an error of unknown origin for the network's.
func asFailure(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // the URL may hold a secret
	}
	f := &failure{kind: flaky, message: err.Error()}
	op, isOp := errors.AsType[*net.OpError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isOp && (op.Op == "dial" || op.Op == "proxyconnect"), badCertificate, errors.Is(err, http.ErrSchemeMismatch):
		f.kind = unreachable
	case errors.Is(err, context.DeadlineExceeded):
		f.kind = timedOut
	}
	return f
}

// ErrorIn returns the error that a body holds in spite of its status of 200, or nil.
func ErrorIn(body []byte) error {
	var reply struct{ Error any }
	_ = json.Unmarshal(body, &reply) // what is not JSON holds no error
	if describe(reply.Error) == "" {
		return nil
	}
	status := http.StatusOK
	if fields, ok := reply.Error.(map[string]any); ok {
		if code, err := strconv.Atoi(fmt.Sprint(fields["code"])); err == nil && code >= 400 && code < 600 {
			status = code
		}
	}
	return statusFailure(status, nil, body)
}

var (
	saysBadKey = regexp.MustCompile(`(?i)api_key_invalid|invalid_api_key|api key (not valid|expired)|(incorrect|invalid) api key`)
	// Gemini words every 429 as a spent quota and suggests a short wait even for
	// a daily one; only the quota's ID or its limit of 0 tells them apart.
	saysSpent      = regexp.MustCompile(`(?i:insufficient[_ ](quota|balance|credits)|billing_hard_limit|credit balance is too low)|PerDay|limit: 0\b`)
	saysQuota      = regexp.MustCompile(`(?i)quota|billing|credit|per.day|daily`)
	saysPerMinute  = regexp.MustCompile(`(?i)per.?min|resource has been exhausted`)
	saysNoModel    = regexp.MustCompile(`(?i)model_not_found|model not (exist|found)|(unknown|invalid|no such) model\b|not a valid model|server is pinned to|\bmodel \S+ (was |is |has been )?(not found|does not exist|deprecated|retired|decommissioned|no longer)`)
	saysModeration = regexp.MustCompile(`(?i)flagged|moderation|content.(filter|policy|management|exists risk)|safety (filter|system|polic)|(prohibited|inappropriate).content`)
	saysTooLong    = regexp.MustCompile(`(?i)too (long|large|many tokens)|context.(length|size|window)|maximum (context|number of tokens)|must have less than|exceeds? the (max|limit)`)
)

// statusOverloaded is what some gateways send in place of 503.
const statusOverloaded = 529

func statusFailure(status int, header http.Header, body []byte) *failure {
	text := clip(body)
	f := &failure{status: status, message: text, wait: requestedWait(header, text)}
	var parsed any
	if json.Unmarshal(body, &parsed) == nil {
		f.message = cmp.Or(describe(parsed), text)
	}
	switch {
	case status/100 == 3:
		f.kind, f.message = noModel, "redirected to "+header.Get("Location")
	case status == http.StatusUnauthorized, status < 500 && saysBadKey.MatchString(text):
		f.kind = badKey
	case status == http.StatusPaymentRequired:
		f.kind = unpaid
	case status < 500 && saysSpent.MatchString(text):
		f.kind = noQuota
	case status == http.StatusTooManyRequests:
		f.kind = throttleKind(text, f.wait)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status == http.StatusGone, status < 500 && saysNoModel.MatchString(text):
		f.kind = noModel
	case status < 500 && saysModeration.MatchString(f.message):
		f.kind = blocked
	case status == http.StatusServiceUnavailable, status == statusOverloaded:
		f.kind = busy
	case status == http.StatusForbidden:
		f.kind = badKey
	case status == http.StatusRequestTimeout, status == http.StatusConflict:
		f.kind = flaky
	// Some servers answer a request that they cannot take with a 500, or a 200.
	case status/100 == 4, status == http.StatusNotImplemented,
		saysTooLong.MatchString(f.message), saysFormat.MatchString(f.message):
		f.kind = invalid
	}
	return f
}

func throttleKind(text string, wait time.Duration) kind {
	switch {
	case strings.Contains(text, "Request too large"): // for the whole of a minute's allowance
		return invalid
	case wait > longestWait, wait == 0 && saysQuota.MatchString(text) && !saysPerMinute.MatchString(text):
		return noQuota
	}
	return throttled
}

// describe finds the message in the many shapes that an error body takes.
func describe(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []any:
		var parts []string
		for _, item := range value {
			parts = append(parts, describe(item))
		}
		return strings.Join(parts, "; ")
	case map[string]any:
		for _, key := range []string{"message", "error", "detail", "msg", "code"} {
			message := describe(value[key])
			if message == "" {
				continue
			}
			// The parameter at fault, or an upstream's own words, may stand apart.
			for _, more := range []any{value["param"], value["loc"], value["metadata"]} {
				if extra := describe(more); !strings.Contains(message, extra) {
					message += " (" + extra + ")"
				}
			}
			return message
		}
		return describe(value["raw"])
	}
	return ""
}

var waitInBody = regexp.MustCompile(`(?i)(?:"retryDelay"\s*:\s*"|(?:try again|retry) in )((?:[\d.]+(?:ms|s|m|h))+)`)

// requestedWait returns 0 if the server asked for no particular wait.
func requestedWait(header http.Header, body string) time.Duration {
	after := header.Get("Retry-After")
	if date, err := http.ParseTime(after); err == nil {
		return max(time.Until(date), 0)
	}
	spellings := []string{header.Get("Retry-After-Ms") + "ms", after + "s"}
	if match := waitInBody.FindStringSubmatch(body); match != nil {
		spellings = append(spellings, match[1])
	}
	for _, spelling := range spellings {
		if wait, err := time.ParseDuration(spelling); err == nil && wait >= 0 {
			return max(wait, time.Millisecond)
		}
	}
	return 0
}
