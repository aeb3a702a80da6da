// Package remote holds what the clients of all providers share: the HTTP
// transport, retries, the reading of errors, and the fitting of requests to
// what a server accepts. A provider's package adds only its wire format.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/time/rate"

	"github.com/evimem-go/evimem/model"
)

const (
	connectTimeout = 5 * time.Second
	idleConns      = 256 // the default of 2 would reconnect for most concurrent calls
)

// A Client is one endpoint. It is the transport of a provider's SDK.
type Client struct {
	// Base is the endpoint's URL without its credentials and query, which the
	// transport adds to each request.
	Base *url.URL
	// Header is added to each request. Set it before the first one.
	Header http.Header

	endpoint model.Endpoint
	full     *url.URL
	secrets  secrets
	http     *http.Client
	limiter  *rate.Limiter
	warned   sync.Map // of messages
	chats    sync.Map // of *Chat, by model name
}

// NewClient checks an endpoint and fills in its defaults. The provider's own
// service, at defaultURL, needs the key that keyName names.
func NewClient(e model.Endpoint, defaultURL, keyName string) (*Client, error) {
	e.APIKey = strings.TrimSpace(e.APIKey)
	e.BaseURL = cmp.Or(strings.TrimSpace(e.BaseURL), defaultURL)
	e.Retries = max(cmp.Or(e.Retries, model.DefaultRetries), 0)
	full, err := url.Parse(e.BaseURL)
	switch {
	// The URL is not quoted: it may hold a secret.
	case err != nil || full.Hostname() == "" || full.Scheme != "http" && full.Scheme != "https":
		return nil, errors.New("the base URL is not of the form http://host:port/path or https://host/path")
	case e.APIKey == "" && e.BaseURL == defaultURL && !e.Offline:
		return nil, fmt.Errorf("%s needs an API key: set %s", full.Host, keyName)
	case strings.ContainsFunc(e.APIKey, func(r rune) bool { return r < ' ' || r > '~' }):
		return nil, errors.New("the API key holds a line break or a character that is not ASCII")
	case e.Timeout < 0:
		return nil, fmt.Errorf("the time-out must be positive, not %v", e.Timeout)
	case e.RequestsPerMinute < 0 || math.IsNaN(e.RequestsPerMinute):
		return nil, fmt.Errorf("requests per minute must be positive, not %v", e.RequestsPerMinute)
	}
	if full.Hostname() == "localhost" || net.ParseIP(full.Hostname()).IsLoopback() {
		e.Timeout = cmp.Or(e.Timeout, model.PatientTimeout)
	}
	e.Timeout = cmp.Or(e.Timeout, model.DefaultTimeout)
	limit := rate.Inf
	if e.RequestsPerMinute > 0 {
		limit = rate.Limit(e.RequestsPerMinute / 60)
	}
	return &Client{
		Base:     &url.URL{Scheme: full.Scheme, Host: full.Host, Path: strings.TrimRight(full.Path, "/")},
		Header:   make(http.Header),
		endpoint: e,
		full:     full,
		secrets:  newSecrets(e.APIKey, full),
		http:     newHTTPClient(),
		limiter:  rate.NewLimiter(limit, 1),
	}, nil
}

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: 2 * connectTimeout,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: idleConns,
			IdleConnTimeout:     time.Minute,
		},
		// Go would carry a key in any header but Authorization to another host.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > 3 || next.URL.Host != via[0].URL.Host || next.URL.Scheme != via[0].URL.Scheme {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// Key returns the API key, without the spaces that may have come with it.
func (c *Client) Key() string { return c.endpoint.APIKey }

// Query returns the query parameters of the base URL.
func (c *Client) Query() url.Values { return c.full.Query() }

// Address returns the endpoint's URL with no secret in it.
func (c *Client) Address() string { return c.secrets.hideLong(c.Base.String()) }

func (c *Client) warn(message string) {
	if _, again := c.warned.LoadOrStore(message, true); !again && c.endpoint.Warn != nil {
		c.endpoint.Warn(message)
	}
}

const maxReplyBytes = 64 << 20

// An Object is a JSON object whose values are left as they were written.
type Object map[string]json.RawMessage

// Set stores a value that is known to have a JSON form.
func (o Object) Set(key string, value any) {
	o[key], _ = json.Marshal(value)
}

// Merge applies a JSON merge patch: objects are merged, a null removes its key, and other values replace.
func (o Object) Merge(patch []byte) {
	var changes Object
	_ = json.Unmarshal(patch, &changes) // an empty patch changes nothing
	for key, value := range changes {
		var inner Object
		switch {
		case string(value) == "null":
			delete(o, key)
		case value[0] == '{' && json.Unmarshal(o[key], &inner) == nil && inner != nil:
			inner.Merge(value)
			o.Set(key, inner)
		default:
			o[key] = value
		}
	}
}

// Edits reach what an SDK cannot express or will not read. Either may be nil.
type Edits struct {
	Request func(body Object)
	Reply   func(body []byte) ([]byte, error)
}

type editsKey struct{}

// WithEdits returns a context whose request is edited on its way through a Client.
func WithEdits(ctx context.Context, edits Edits) context.Context {
	return context.WithValue(ctx, editsKey{}, edits)
}

// RoundTrip makes one attempt. Anything but success is returned as an error, so
// that an SDK neither retries it nor reads it in its own way.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	edits, _ := req.Context().Value(editsKey{}).(Edits)
	out, err := c.outgoing(req, edits)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(out)
	if err != nil {
		return nil, networkFailure(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	succeeded := resp.StatusCode/100 == 2
	switch {
	case !succeeded:
		return nil, statusFailure(resp.StatusCode, resp.Header, body, time.Now())
	case err != nil:
		return nil, networkFailure(err)
	case len(body) > maxReplyBytes:
		return nil, Refusal("the reply is larger than 64 MB")
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if err := ErrorIn(body); err != nil {
		return nil, err
	}
	if edits.Reply != nil {
		if body, err = edits.Reply(body); err != nil {
			return nil, err
		}
	}
	return &http.Response{
		StatusCode: http.StatusOK,
		Header:     http.Header{"Content-Type": {"application/json"}},
		Body:       io.NopCloser(bytes.NewReader(body)),
		Request:    req,
	}, nil
}

func (c *Client) outgoing(req *http.Request, edits Edits) (*http.Request, error) {
	defer func() { _ = req.Body.Close() }()
	var fields Object
	if err := json.NewDecoder(req.Body).Decode(&fields); err != nil {
		return nil, err
	}
	if edits.Request != nil {
		edits.Request(fields)
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return nil, err
	}
	target := *req.URL
	target.User = c.full.User
	query := target.Query()
	maps.Copy(query, c.full.Query())
	target.RawQuery = query.Encode()
	out, err := http.NewRequestWithContext(req.Context(), req.Method, target.String(), &body)
	if err != nil {
		return nil, err
	}
	out.Header = req.Header.Clone()
	maps.Copy(out.Header, c.Header)
	return out, nil
}

const (
	hidden = "[hidden]"
	// A shorter secret is a placeholder such as "none" or "ollama", and may well
	// be a word of an answer.
	longSecret     = 12
	maxMessageRune = 300
)

// secrets are the strings that must not be repeated, longest first.
type secrets []string

func newSecrets(key string, u *url.URL) secrets {
	plain := []string{key}
	if u.User != nil {
		password, _ := u.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
		plain = append(plain, u.User.Username(), password, basic)
	}
	for name, values := range u.Query() {
		if name != "api-version" {
			plain = append(plain, values...)
		}
	}
	var all secrets
	for _, secret := range plain {
		if len(secret) >= 4 {
			all = append(all, secret, url.QueryEscape(secret), strings.ReplaceAll(secret, "/", `\/`))
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(all)
}

// hideLong removes real secrets from text that must otherwise stay as it is.
func (s secrets) hideLong(text string) string {
	for _, secret := range s {
		if len(secret) >= longSecret {
			text = strings.ReplaceAll(text, secret, hidden)
		}
	}
	return text
}

// starred matches a key that the server has masked itself, all but its ends.
var starred = regexp.MustCompile(`[\w.-]+\*{3,}[\w-]*`)

// word matches a run of the characters that keys are made of.
var word = regexp.MustCompile(`[\w./+=-]+`)

// hideParts removes each word that shares telling bytes with a real secret, as
// when a server echoes the start of a key.
func (s secrets) hideParts(text string) string {
	const telling = 8
	return word.ReplaceAllStringFunc(text, func(w string) string {
		for _, secret := range s {
			for i := 0; len(secret) >= longSecret && i+telling <= len(secret); i++ {
				if strings.Contains(w, secret[i:i+telling]) {
					return hidden
				}
			}
		}
		return w
	})
}

// line makes a server's words fit for an error: one short line, with no secret
// and nothing that a terminal would act on.
func (s secrets) line(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	words := strings.FieldsFunc(s.hideParts(starred.ReplaceAllString(text, hidden)), func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	})
	runes := []rune(strings.Join(words, " "))
	if len(runes) > maxMessageRune {
		return string(runes[:maxMessageRune]) + "…"
	}
	return string(runes)
}
