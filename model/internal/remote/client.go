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
	"unicode"

	"golang.org/x/time/rate"

	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/model"
)

// A Client is one endpoint. It is the transport of a provider's SDK.
type Client struct {
	// Base is the endpoint's URL without its credentials and query, which the
	// transport adds to each request.
	Base *url.URL
	// KeyHeader carries the key, which is otherwise sent as a bearer token.
	KeyHeader string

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
		endpoint: e,
		full:     full,
		secrets:  newSecrets(e.APIKey, full),
		http:     &http.Client{Transport: fetch.NewTransport(), CheckRedirect: stayOnHost},
		limiter:  rate.NewLimiter(limit, 1),
	}, nil
}

// stayOnHost stops a redirect elsewhere, since Go would take along a key in any header but Authorization.
func stayOnHost(next *http.Request, via []*http.Request) error {
	if len(via) > 3 || next.URL.Host != via[0].URL.Host || next.URL.Scheme != via[0].URL.Scheme {
		return http.ErrUseLastResponse
	}
	return nil
}

// Query returns the query parameters of the base URL.
func (c *Client) Query() url.Values { return c.full.Query() }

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

// SetIf is Set for a parameter that is not always sent.
func (o Object) SetIf(wanted bool, key string, value any) {
	if wanted {
		o.Set(key, value)
	}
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

// An interception stands between an SDK and the server for one call.
type interception struct {
	edit  func(body Object)
	reply []byte
}

type interceptionKey struct{}

// Intercept makes one call of an SDK whose transport is a Client. Edit adds to the
// request what the SDK cannot express. The reply's body is returned as it came, since
// the SDKs lose parts of it, or reject it over the type of a field that we never use.
func Intercept[T any](ctx context.Context, edit func(body Object), call func(context.Context) (T, error)) ([]byte, error) {
	i := &interception{edit: edit}
	_, err := call(context.WithValue(ctx, interceptionKey{}, i))
	return i.reply, err
}

// RoundTrip posts the request of an [Intercept]. Of its URL only the path and the query count.
func (c *Client) RoundTrip(req *http.Request) (_ *http.Response, err error) {
	defer func() { _ = req.Body.Close() }()
	var fields Object
	if err := json.NewDecoder(req.Body).Decode(&fields); err != nil {
		return nil, err
	}
	i := req.Context().Value(interceptionKey{}).(*interception)
	i.edit(fields)
	if i.reply, err = c.Post(req.Context(), req.URL.RequestURI(), req.Header.Clone(), fields); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

// Post makes one attempt at a path below the base URL. Anything but success is
// returned as an error, so that an SDK neither retries it nor reads it in its own way.
func (c *Client) Post(ctx context.Context, path string, header http.Header, fields Object) ([]byte, error) {
	req, err := c.request(ctx, path, header, fields)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, asFailure(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	switch {
	case resp.StatusCode/100 != 2:
		return nil, statusFailure(resp.StatusCode, resp.Header, body)
	case err != nil:
		return nil, asFailure(err)
	case len(body) > maxReplyBytes:
		return nil, Refusal("the reply is larger than 64 MB")
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	return body, ErrorIn(body)
}

func (c *Client) request(ctx context.Context, path string, header http.Header, fields Object) (*http.Request, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Base.String()+path, &body)
	if err != nil {
		return nil, err
	}
	query := req.URL.Query()
	maps.Copy(query, c.Query())
	req.URL.User, req.URL.RawQuery, req.Header = c.full.User, query.Encode(), header
	if key := c.endpoint.APIKey; key != "" && c.KeyHeader != "" {
		header.Set(c.KeyHeader, key)
	} else if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	return req, nil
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
