// Package remote holds what the clients of all providers share: the HTTP
// transport, retries, the reading of errors, and the fitting of requests to
// what a server accepts. A provider's package adds only its wire format.
package remote

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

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
	e.Timeout = cmp.Or(e.Timeout, model.DefaultTimeout)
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
