// Package external makes a store of any memory server that speaks mem0's
// POST /memories and POST /search.
//
// The server keeps the memories. A local file keeps the turns and a receipt for
// each one sent, from which a build resumes and a hit is traced to its turns.
package external

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

// Config says where the server is and how it wants its messages.
type Config struct {
	// URL is what /memories and /search are appended to.
	URL string `json:"url"`
	// NameInText begins each message with its speaker, for servers that drop a
	// message's name, as mem0's does.
	NameInText bool `json:"name_in_text"`
}

// Default returns the settings that the command uses. They lack the URL.
func Default() Config { return Config{NameInText: true} }

// Validate reports a URL that is missing or of no use. It never quotes one.
func (c Config) Validate() error {
	switch u, err := url.Parse(c.URL); {
	case c.URL == "":
		return errors.New("name the memory server: --set external.url=http://HOST:PORT")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("external.url is not of the form http://host:port or https://host/path")
	case u.User != nil || strings.ContainsAny(c.URL, "?#"):
		return errors.New("external.url is recorded with the results, so it may hold no user, password or query: put a key in " + KeyVariable)
	}
	return nil
}

// KeyVariable is where the command looks for the server's key.
const KeyVariable = "IRIS_EXTERNAL_KEY"

// Options say how to open a store. The Embedder and Concurrency are not used.
type Options struct {
	base.Options
	Config  Config
	Key     string        // sent as X-API-Key, if set
	Timeout time.Duration // for one request; 0 is two minutes
}

// Open opens the local file at path, or creates it. It does not call the server.
func Open(ctx context.Context, path string, opts Options) (*base.Store, error) {
	if err := opts.Config.Validate(); err != nil {
		return nil, err
	}
	opts.Embedder = nil
	c := newClient(opts)
	recipe := fmt.Sprintf("format 1, %s, name_in_text %t", c.url, opts.Config.NameInText)
	file, err := base.Open(ctx, path, "external", recipe, opts.Options)
	if err != nil {
		return nil, err
	}
	r := remote{opts.Config, c, file}
	return base.NewStore(file, base.Method{Build: r.send, Load: r.load}), nil
}

// The kinds of record, and the mark that counts the turns sent.
const userKind, receiptKind, sentMark = "user", "receipt", "sent"

// A receipt lists the memories that the server made or changed for one turn.
type receipt struct {
	Turn     int      `json:"turn"`
	Memories []string `json:"memories"`
}

type remote struct {
	config Config
	client *client
	file   *base.File
}

// user returns the ID under which the server holds this file's turns. It is
// drawn at random, so that no other run's memories are met and no sample is named.
func (r remote) user(ctx context.Context) (string, error) {
	users, err := base.Records[string](ctx, r.file, userKind)
	if err != nil || len(users) > 0 {
		return strings.Join(users, ""), err
	}
	user := "evimem-" + strings.ToLower(rand.Text())
	var c base.Change
	c.Put(userKind, "", user)
	return user, r.file.Commit(ctx, &c)
}

// send posts the outstanding turns one at a time, as a server may revise its
// memories by what comes later.
func (r remote) send(ctx context.Context) error {
	user, err := r.user(ctx)
	if err != nil {
		return err
	}
	turns := r.file.Turns()
	for position := r.file.Mark(sentMark); position < len(turns); position++ {
		var c base.Change
		if turn := turns[position]; !blank(turn) {
			made, err := r.client.add(ctx, user, turn, r.content(turn))
			if err != nil {
				return fmt.Errorf("sending turn %.80q: %w", turn.ID, err)
			}
			c.Put(receiptKind, turn.ID, receipt{position, made})
		}
		c.Mark(sentMark, position+1)
		if err := r.file.Commit(context.WithoutCancel(ctx), &c); err != nil {
			return err
		}
		r.file.Report("sending", position+1, len(turns))
	}
	return nil
}

func blank(turn memory.Turn) bool { return strings.TrimSpace(turn.Content()) == "" }

func (r remote) content(turn memory.Turn) string {
	text := turn.Content()
	if r.config.NameInText && turn.Speaker != "" {
		text = turn.Speaker + ": " + text
	}
	return string([]rune(text)) // as JSON delivers it, with invalid bytes replaced
}
