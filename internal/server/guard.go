package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// These two paths tell nothing of any memory, so they need no token.
const (
	healthPath   = "/health"
	documentPath = "/openapi.json"
)

// CheckAddress refuses an address that other machines could reach without a
// token. It looks no name up: of names, only localhost counts as loopback.
func CheckAddress(address, token string) error {
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return fmt.Errorf("the address %q is not HOST:PORT, as in 127.0.0.1:8000", address)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the token must be printable ASCII without spaces, or no header could carry it")
	}
	if token == "" && !isLoopback(host) {
		return fmt.Errorf("other machines can reach %s, so it needs a token: set IRIS_TOKEN, or listen on 127.0.0.1:%s", address, port)
	}
	return nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func (s *Server) admit(r *http.Request) error {
	switch {
	case fromOtherOrigin(r):
		return refuse(http.StatusForbidden, "a web page from another origin may not use this server")
	// A page can point its own name at 127.0.0.1, which makes its requests
	// same-origin. It cannot change the Host that it sends, nor learn a token.
	case s.opts.Token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		return refuse(http.StatusForbidden, "without a token, the Host must be localhost or a loopback address")
	case s.opts.Token != "" && r.URL.Path != healthPath && r.URL.Path != documentPath && !bearsToken(r, s.opts.Token):
		return refuse(http.StatusUnauthorized, "send the server's token as Authorization: Bearer TOKEN, or as X-API-Key")
	}
	return nil
}

// fromOtherOrigin is stricter than [http.CrossOriginProtection], which lets any
// GET through: here even a search does work, and may spend money.
func fromOtherOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return true
	}
	if r.Header.Get("Origin") == "" {
		return false
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err != nil || origin.Host == "" || !strings.EqualFold(origin.Host, r.Host)
}

func bearsToken(r *http.Request, token string) bool {
	// Digests are of equal length, so the time taken does not tell the token's.
	want := sha256.Sum256([]byte(token))
	matches := func(given string) bool {
		got := sha256.Sum256([]byte(strings.TrimSpace(given)))
		return subtle.ConstantTimeCompare(got[:], want[:]) == 1
	}
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return matches(r.Header.Get("X-API-Key")) || strings.EqualFold(scheme, "Bearer") && matches(given)
}
