package server

import (
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestOnlyLoopbackGoesWithoutAToken(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1:8000": true, "127.8.9.1:0": true, "[::1]:8000": true, "localhost:8000": true, "LocalHost:1": true,
		":8000": false, "0.0.0.0:8000": false, "[::]:8000": false, "192.0.2.1:8000": false, "[2001:db8::1]:80": false,
		"localhost.example:8000": false, "127.0.0.1.example:8000": false,
	} {
		if err := CheckAddress(address, ""); (err == nil) != loopback {
			t.Errorf("%s without a token: %v", address, err)
		}
		if err := CheckAddress(address, "s3cret"); err != nil {
			t.Errorf("%s with a token: %v", address, err)
		}
	}
	for address, token := range map[string]string{"8000": "t", "localhost": "t", "localhost:99999": "t", "localhost:1": " ", "localhost:2": "s3cret\n"} {
		if CheckAddress(address, token) == nil {
			t.Errorf("%q with the token %q was accepted", address, token)
		}
	}
}

// A pretendListener claims an outside address, and has no socket.
type pretendListener struct{}

func (pretendListener) Accept() (net.Conn, error) { return nil, errors.New("asked to accept") }
func (pretendListener) Close() error              { return nil }
func (pretendListener) Addr() net.Addr            { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 8000} }

func TestServeChecksTheAddressThatItGot(t *testing.T) {
	err := newSite(t).server.Serve(t.Context(), pretendListener{})
	if err == nil || !strings.Contains(err.Error(), "needs a token") {
		t.Errorf("got %v", err)
	}
}

func TestEveryRouteRefusesOtherOriginsAndHosts(t *testing.T) {
	s := newSite(t)
	for _, line := range append(documented(), "OPTIONS /memories") {
		for _, headers := range [][]string{
			{"Origin: https://page.example"}, {"Origin: null"}, {"Origin: http://127.0.0.1:1"},
			{"Sec-Fetch-Site: cross-site"}, {"Sec-Fetch-Site: same-site"},
			{"Host: page.example", "Origin: http://page.example", "Sec-Fetch-Site: same-origin"},
			{"Host: localhost.page.example:8000"},
		} {
			r := s.call(line, said("ada", "Planted."), headers...)
			s.expect(r, http.StatusForbidden)
			same(t, "CORS", r.header.Get("Access-Control-Allow-Origin"), "")
		}
	}
	same(t, "files", s.files(), "[]")
	for _, header := range []string{"Origin: " + s.url, "Sec-Fetch-Site: none", "Sec-Fetch-Site: same-origin", "Host: localhost:8000", "Host: [::1]:8000", "Host: localhost"} {
		s.expect(s.call("GET /memories?user_id=ada", "", header), http.StatusOK)
	}
}

func TestEveryRouteButTwoAsksForTheToken(t *testing.T) {
	s := newSite(t, func(o *Options) { o.Token = "s3cret" })
	for _, line := range documented() {
		if security, _ := lookUp(operation(line)...)["security"].([]any); security != nil {
			same(t, line+" is open", line == "GET /health" || line == "GET /openapi.json", true)
			s.expect(s.call(line, ""), http.StatusOK)
			continue
		}
		for _, header := range []string{"Accept: */*", "Authorization: Bearer s3cre", "Authorization: Bearer s3cret2", "Authorization: Basic s3cret", "Authorization: Bearer", "X-API-Key: S3CRET"} {
			r := s.call(line+"?token=s3cret", said("ada", "Planted."), header)
			s.expect(r, http.StatusUnauthorized)
			same(t, "the challenge", r.header.Get("WWW-Authenticate"), "Bearer")
		}
	}
	same(t, "files", s.files(), "[]")
	for _, header := range []string{"Authorization: Bearer s3cret", "Authorization: bearer s3cret", "X-API-Key: s3cret"} {
		s.expect(s.call("POST /memories", said("ada", "Hello."), header, "Host: memory.example"), http.StatusOK)
		s.expect(s.call("POST /memories", said("ada", "Hello."), header, "Origin: https://page.example"), http.StatusForbidden)
	}
}
