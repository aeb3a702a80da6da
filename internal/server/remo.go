package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/remo"
)

// treeFile holds what came through REMO's routes, which know no users. No
// user's turn enters it, so deleting one leaves no copy there.
const treeFile = "remo.tree"

// A TreeOpener opens or creates the memory behind REMO's routes.
type TreeOpener func(ctx context.Context, path string) (*remo.Store, error)

// A sharedTree is opened by the first request that needs it.
type sharedTree struct {
	mu     sync.Mutex
	store  *remo.Store
	closed bool
}

func (t *sharedTree) close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed = true; t.store == nil {
		return nil
	}
	return t.store.Close()
}

func (s *Server) openTree(ctx context.Context) (_ *remo.Store, err error) {
	t := &s.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || s.opts.OpenTree == nil {
		return nil, errors.New("the server keeps no tree")
	}
	if t.store == nil {
		t.store, err = s.opts.OpenTree(ctx, filepath.Join(s.opts.Folder, treeFile))
	}
	if errors.As(err, new(*memory.MismatchError)) {
		err = fmt.Errorf("%w: start the server as before, or move the file away", err)
	}
	return t.store, err
}

// withTree gives any failure the form that it has in REMO.
func (s *Server) withTree(r *http.Request, work func(*remo.Store, context.Context) error) error {
	tree, err := s.openTree(r.Context())
	if err == nil {
		err = work(tree, r.Context())
	}
	if err != nil {
		return plainError{err}
	}
	return nil
}

func (s *Server) remoRoutes() []route {
	return []route{
		{"POST /add_message", s.addMessage},
		{"GET /search", s.searchTree},
		{"POST /rebuild_tree", func(r *http.Request) (any, error) {
			return detail("Tree rebuilding completed"), s.withTree(r, (*remo.Store).Rebuild)
		}},
		{"POST /maintain_tree", func(r *http.Request) (any, error) {
			return detail("Tree maintenance completed"), s.withTree(r, (*remo.Store).Maintain)
		}},
	}
}

func detail(text string) any { return map[string]string{"detail": text} }

func (s *Server) addMessage(r *http.Request) (any, error) {
	p := parametersOf(r)
	text, speaker, at := p.text("message"), p.text("speaker"), p.time("timestamp")
	if len(p.faults) > 0 {
		return nil, p.faults
	}
	return detail("Message added"), s.withTree(r, func(tree *remo.Store, ctx context.Context) error {
		return tree.SaveMessage(ctx, speaker, text, at)
	})
}

func (s *Server) searchTree(r *http.Request) (any, error) {
	p := parametersOf(r)
	query, withPair := p.text("query"), p.flag("pair")
	if len(p.faults) > 0 {
		return nil, p.faults
	}
	results := []string{}
	err := s.withTree(r, func(tree *remo.Store, ctx context.Context) error {
		path, err := tree.Path(ctx, query)
		if !withPair && len(path) > 0 {
			path = path[:len(path)-1]
		}
		results = append(results, path...)
		return err
	})
	return map[string]any{"results": results}, err
}
