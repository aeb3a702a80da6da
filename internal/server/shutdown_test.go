package server

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// stalledSite returns a site whose one request waits in a model call until it is released.
func stalledSite(t *testing.T, grace time.Duration) (s *site, release func(), reply <-chan response) {
	waiting, released, replied := make(chan struct{}), make(chan struct{}), make(chan response, 1)
	arrive := sync.OnceFunc(func() { close(waiting) })
	s = newSite(t, func(o *Options) { o.Grace = grace }, embedAfter(func(ctx context.Context) error {
		arrive()
		select {
		case <-released:
		case <-ctx.Done():
		}
		return ctx.Err()
	}))
	go func() { replied <- s.call("POST /memories", said("ada", "The shed is painted ochre.")) }()
	<-waiting
	return s, func() { close(released) }, replied
}

func TestShutdownFinishesWhatIsUnderWay(t *testing.T) {
	s, release, reply := stalledSite(t, time.Minute)
	stopped := make(chan error, 1)
	go func() { stopped <- s.stop() }()
	for s.call("GET /health", "").status == http.StatusOK {
		time.Sleep(time.Millisecond)
	}
	select {
	case err := <-stopped:
		t.Fatalf("it stopped with a request under way: %v", err)
	default:
	}
	release()
	s.expect(<-reply, http.StatusOK, "ADD")
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestShutdownCancelsWhatOutlastsTheGrace(t *testing.T) {
	s, _, reply := stalledSite(t, time.Millisecond)
	if err := s.stop(); err == nil || !strings.Contains(err.Error(), "cancelled") {
		t.Errorf("got %v", err)
	}
	if r := <-reply; r.status == http.StatusOK {
		t.Errorf("unfinished work was acknowledged: %s", r.text)
	}
}

func TestAModelCallLocksNoFile(t *testing.T) {
	s, release, reply := stalledSite(t, time.Minute)
	other := newSite(t, func(o *Options) { o.Folder = s.folder })
	other.add(said("ada", "The gate is green."))
	same(t, "stored", texts(s.list("ada")), "The shed is painted ochre.|The gate is green.")
	release()
	s.expect(<-reply, http.StatusOK)
}
