package server

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
)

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
