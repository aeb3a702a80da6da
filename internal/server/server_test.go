package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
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
		if security, _ := lookUp(placeOf(line)...)["security"].([]any); security != nil {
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

// A loadClient adds and asks for two users whose ids differ only in case.
type loadClient struct {
	users      [2]string
	told       [2][]string
	adds, asks []time.Duration
}

func (c *loadClient) round(s *site, n int) {
	user := c.users[n%2]
	text := fmt.Sprintf("I put parcel %d in the locker marked %s.", n, user)
	began := time.Now()
	added := s.call("POST /memories", said(user, text))
	c.adds = append(c.adds, time.Since(began))
	s.expect(added, http.StatusOK, `"ADD"`)
	c.told[n%2] = append(c.told[n%2], text)

	began = time.Now()
	asked := s.call("POST /ask", toJSON(map[string]string{"user_id": user, "question": fmt.Sprintf("Where did I put parcel %d?", n)}))
	c.asks = append(c.asks, time.Since(began))
	s.expect(asked, http.StatusOK, text)
	var reply evimem.Reply
	if err := unmarshal([]byte(asked.text), &reply); err != nil {
		s.Error(err)
	}
	for _, hit := range reply.Evidence {
		if !slices.Contains(c.told[n%2], hit.Text) {
			s.Errorf("%s was shown %q", user, hit.Text)
		}
	}
}

// TestSixteenClients runs a few rounds without weights. With EVIMEM_TEST_LOAD=1m
// it runs for that long with the default models.
func TestSixteenClients(t *testing.T) {
	models := embedAfter(func(context.Context) error { return nil })
	var length time.Duration
	if text := os.Getenv("EVIMEM_TEST_LOAD"); text != "" {
		var err error
		if length, err = time.ParseDuration(text); err != nil {
			t.Fatal(err)
		}
		models = func(o *Options) { o.Open = evimem.Open }
	}
	// With room for 20 of the 32 databases, they are closed and opened all the while.
	s := newSite(t, models, func(o *Options) { o.MaxOpen = 20 })
	s.add(said("first", "This loads the models."))

	clients, end := make([]loadClient, 16), time.Now().Add(length)
	var running sync.WaitGroup
	for i := range clients {
		clients[i].users = [2]string{fmt.Sprint("client", i), fmt.Sprint("Client", i)}
		running.Go(func() {
			for n := 0; !t.Failed() && (n < 4 || time.Now().Before(end)); n++ {
				clients[i].round(s, n)
			}
		})
	}
	running.Wait()
	if err := s.stop(); err != nil {
		t.Fatal(err)
	}

	restarted := newSite(t, func(o *Options) { o.Folder = s.folder })
	var adds, asks []time.Duration
	for _, c := range clients {
		for i, user := range c.users {
			same(t, "the memories of "+user, texts(restarted.list(user)), strings.Join(c.told[i], "|"))
		}
		adds, asks = append(adds, c.adds...), append(asks, c.asks...)
	}
	for what, times := range map[string][]time.Duration{"adds": adds, "questions": asks} {
		slices.Sort(times)
		t.Logf("%d %s: median %v, 99th percentile %v", len(times), what, times[len(times)/2].Round(time.Millisecond), times[len(times)*99/100].Round(time.Millisecond))
	}
}
