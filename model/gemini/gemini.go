// Package gemini reaches Google's Gemini API.
//
// It uses github.com/google/generative-ai-go, whose support has ended. No other
// package imports it, and none of its types appear here, so that it can be
// replaced.
package gemini

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/generative-ai-go/genai"
	"google.golang.org/api/option"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/remote"
)

// Stable models as of December 2026.
const (
	DefaultChat      = "gemini-3.8-flash"      // writes the answers
	DefaultSmallChat = "gemini-3.5-flash-lite" // takes every other role
	DefaultEmbedder  = "gemini-embedding-2"
)

// defaultBaseURL is Google's own service.
const defaultBaseURL = "https://generativelanguage.googleapis.com"

// A Client is one endpoint. Its models share a rate limit.
type Client struct {
	remote *remote.Client
	sdk    *genai.Client
}

// New checks the endpoint's settings. It makes no request.
func New(ctx context.Context, endpoint model.Endpoint) (*Client, error) {
	r, err := remote.NewClient(endpoint, defaultBaseURL, "GEMINI_API_KEY")
	if err != nil {
		return nil, err
	}
	r.Base.Path = strings.TrimSuffix(r.Base.Path, "/v1beta") // the SDK adds it
	if r.Key() != "" {
		r.Header.Set("x-goog-api-key", r.Key())
	}
	// Given the real key, the SDK would put it in URLs, and so in errors. Given
	// none, it would search the machine for credentials.
	sdk, err := genai.NewClient(ctx,
		option.WithAPIKey("sent-by-the-transport"),
		option.WithEndpoint(nowhereScheme+"://gemini"),
		option.WithHTTPClient(&http.Client{Transport: transport{r}}))
	if err != nil {
		return nil, fmt.Errorf("gemini: %w", err)
	}
	return &Client{remote: r, sdk: sdk}, nil
}

// Close releases the client. Its models must not be used afterwards.
func (c *Client) Close() error { return c.sdk.Close() }

// shortName drops the prefix with which Google's listings spell a model.
func shortName(name string) string { return strings.TrimPrefix(name, "models/") }
