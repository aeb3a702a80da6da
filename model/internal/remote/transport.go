package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"time"
)

const maxReplyBytes = 64 << 20

// An Object is a JSON object whose values are left as they were written.
type Object map[string]json.RawMessage

// Set stores a value that is known to have a JSON form.
func (o Object) Set(key string, value any) {
	o[key], _ = json.Marshal(value)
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
