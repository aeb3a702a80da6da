// Package server offers memories to other programs: one database per user over
// HTTP, and a single database over the Model Context Protocol.
package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/systems/remo"
)

// An Opener opens memories, as [evimem.Open] does.
type Opener = func(ctx context.Context, path string, opts evimem.Options) (*evimem.Memory, error)

// Options say what a Server keeps and whom it serves.
type Options struct {
	Folder     string // holds the databases; made if missing
	File       string // if set, the only memory, in place of a Folder
	Open       Opener
	ReadExport ExportReader
	// OpenTree serves REMO's routes, which fail without it.
	OpenTree TreeOpener
	Version  string // told to clients of MCP

	Token   string        // asked of every request if set; needed beyond loopback
	MaxOpen int           // databases open at once; 0 means DefaultMaxOpen
	Grace   time.Duration // how long a shutdown waits for requests; 0 means DefaultGrace
	Log     *log.Logger   // gets failures, never a URL or a body; nil means the standard logger
}

// A Server is an http.Handler for a folder of memories, or for one.
type Server struct {
	opts     Options
	mux      *http.ServeMux
	pool     *pool
	tree     *watchedFile[*remo.Store]
	inFlight chan struct{}
	imports  sync.Map // the progress of those under way, by memory
}

// A handler's value is sent as JSON, unless it is an [http.Handler].
type handler func(*http.Request) (any, error)

type object = map[string]any

// A route joins a pattern of [http.ServeMux] to a handler.
type route struct {
	pattern string
	handle  handler
}

func (s *Server) routes() []route {
	routes := []route{
		{"GET " + healthPath, func(*http.Request) (any, error) { return object{"status": "ok"}, nil }},
		{"GET " + documentPath, func(*http.Request) (any, error) { return document() }},
		{"POST /mcp", s.onMemory(s.serveMCP)},
		{"GET /api/backup", s.onMemory(s.backup)},
		{"POST /api/import", s.onMemory(s.importExport)},
		{"GET /api/import", s.onMemory(s.importProgress)},
		{"GET /api/memories", s.servedMemories},
	}
	for _, op := range operations {
		routes = append(routes, route{"POST " + apiPrefix + op.name, s.onMemory(op.serveHTTP)})
	}
	if s.opts.File != "" {
		return routes // the others name users, whom one file would not keep apart
	}
	return slices.Concat(routes, s.memoryRoutes(), s.remoRoutes())
}

// New returns a server, which must be closed.
func New(opts Options) (*Server, error) {
	opts.MaxOpen = cmp.Or(max(opts.MaxOpen, 0), DefaultMaxOpen)
	opts.Grace = cmp.Or(max(opts.Grace, 0), DefaultGrace)
	opts.Log = cmp.Or(opts.Log, log.Default())
	notFound := refuse(http.StatusNotFound, "Not Found: %s lists the routes", documentPath)
	if opts.File != "" {
		notFound = refuse(http.StatusNotFound, "Not Found: one memory has the routes under %s and /mcp; mem0's and REMO's need --dir", apiPrefix)
	} else if err := os.MkdirAll(opts.Folder, 0o700); err != nil {
		return nil, fmt.Errorf("the memories need a folder: %w", err)
	}
	s := &Server{opts: opts, mux: http.NewServeMux(), tree: watchTree(opts), inFlight: make(chan struct{}, maxInFlight)}
	opts.Open = s.withProgress(opts.Open)
	s.pool = &pool{opts: opts}
	allowed := map[string][]string{}
	for _, route := range s.routes() {
		s.handle(route.pattern, route.handle)
		method, path, _ := strings.Cut(route.pattern, " ")
		allowed[path] = append(allowed[path], method)
	}
	// The mux's own 404 and 405 are not JSON.
	for path, methods := range allowed {
		s.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(methods, ", "))
			s.fail(w, r, refuse(http.StatusMethodNotAllowed, "Method Not Allowed"))
		})
	}
	s.handle("/", func(*http.Request) (any, error) { return nil, notFound })
	return s, nil
}

func (s *Server) handle(pattern string, handle handler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if value, err := handle(r); err != nil {
			s.fail(w, r, err)
		} else if handler, ok := value.(http.Handler); ok {
			handler.ServeHTTP(w, r)
		} else {
			s.send(w, r, http.StatusOK, value)
		}
	})
}

// ServeHTTP applies the guards, then the route.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	r = withPlainPath(r)
	file, isPage := pageFile(r)
	if err := s.admit(r, isPage || r.URL.Path == healthPath || r.URL.Path == documentPath); err != nil {
		s.fail(w, r, err)
		return
	}
	if isPage {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		http.ServeFileFS(w, r, pageFiles, file)
		return
	}
	select {
	case s.inFlight <- struct{}{}:
		defer func() { <-s.inFlight }()
		s.mux.ServeHTTP(w, r)
	default:
		s.fail(w, r, refuse(http.StatusServiceUnavailable, "%d requests are under way, which is the limit: try again", maxInFlight))
	}
}

// Serve answers requests until ctx ends. It then takes no new ones and lets
// those under way finish; any that outlast the grace are cancelled.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	// The name that was asked for may have resolved to anything.
	if err := CheckAddress(listener.Addr().String(), s.opts.Token); err != nil {
		return errors.Join(err, listener.Close())
	}
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	web := &http.Server{
		Handler: s, ErrorLog: s.opts.Log, BaseContext: func(net.Listener) context.Context { return work },
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTime, ReadTimeout: bodyTime,
	}
	stopped := make(chan error, 1)
	go func() { stopped <- web.Serve(listener) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(work, s.opts.Grace)
	defer cancel()
	if web.Shutdown(grace) != nil {
		return errors.Join(fmt.Errorf("requests still under way after %v were cancelled", s.opts.Grace), web.Close())
	}
	return nil
}

// Close waits for the databases to fall idle and closes them.
func (s *Server) Close() error { return errors.Join(s.pool.close(), s.tree.close()) }

// The limits that a flag can change.
const (
	DefaultMaxOpen = 64
	DefaultGrace   = 30 * time.Second
)

// The fixed limits, which docs/serving.md lists.
const (
	maxBodyBytes     = 32 << 20 // after any gzip is undone
	maxHeaderBytes   = 1 << 20  // the URL included
	maxNesting       = 64
	maxValues        = 1_000_000 // in one body; a decoded value costs many times its text
	maxMessages      = 10_000
	maxMetadataBytes = 64 << 10
	maxIDBytes       = 512
	maxResults       = 100_000
	maxEchoes        = 100
	maxInFlight      = 256

	headerTime = 10 * time.Second
	bodyTime   = 5 * time.Minute
	replyTime  = 5 * time.Minute
)

//go:embed openapi.yaml
var openAPI []byte

// document is the OpenAPI description of the routes.
var document = sync.OnceValues(func() (doc map[string]any, err error) {
	if err := yaml.Unmarshal(openAPI, &doc); err != nil {
		return nil, err
	}
	paths, _ := doc["paths"].(map[string]any)
	for _, op := range operations {
		paths[apiPrefix+op.name] = op.describe()
	}
	return doc, nil
})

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

func (s *Server) admit(r *http.Request, public bool) error {
	switch {
	case fromOtherOrigin(r):
		return refuse(http.StatusForbidden, "a web page from another origin may not use this server")
	// A page can point its own name at 127.0.0.1, which makes its requests
	// same-origin. It cannot change the Host that it sends, nor learn a token.
	case s.opts.Token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		return refuse(http.StatusForbidden, "without a token, the Host must be localhost or a loopback address")
	case s.opts.Token != "" && !public && !bearsToken(r, s.opts.Token):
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
	return matches(r.Header.Get("X-API-Key")) || (strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "Token")) && matches(given)
}
