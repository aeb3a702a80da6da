// Package external makes a store of any memory server that speaks mem0's
// POST /memories and POST /search.
//
// The server keeps the memories. A local file keeps the turns and a receipt for
// each one sent, from which a build resumes and a hit is traced to its turns.
//
// A server may also answer for itself ([OpenSystem]), or fill one [Role] of the loop.
package external

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

// Config says where the server is and how it wants its messages.
type Config struct {
	// URL is what /memories and /search are appended to.
	URL string `json:"url"`
	// NameInText begins each message with its speaker, for servers that drop a
	// message's name, as mem0's does.
	NameInText bool `json:"name_in_text"`
	// Answers makes the command put each question to the server's POST /answer.
	Answers bool `json:"answers,omitempty"`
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

// Name is what the command calls this system, and the model of a [Role].
const Name = "external"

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
	file, err := base.Open(ctx, path, Name, recipe, opts.Options)
	if err != nil {
		return nil, err
	}
	r := &remote{config: opts.Config, client: c, file: file}
	return base.NewStore(file, base.Method{Build: r.send, Load: r.load}), nil
}

// A System is a store whose server also writes the answers.
type System struct{ *base.Store }

// OpenSystem is [Open] for a server that has POST /answer.
func OpenSystem(ctx context.Context, path string, opts Options) (System, error) {
	opts.Config.Answers = true
	store, err := Open(ctx, path, opts)
	return System{store}, err
}

// Ask implements [memory.System]. The evidence is whatever the server says that it used.
func (s System) Ask(ctx context.Context, q memory.Question) (memory.Answer, error) {
	loaded, err := s.View(ctx)
	if err != nil {
		return memory.Answer{}, err
	}
	v, started := loaded.(*view), time.Now()
	var reply answerReply
	if _, err := v.client.call(ctx, "answer", asked(q, object{"question": q.Text, "user_id": v.user}), &reply); err != nil {
		return memory.Answer{}, err
	}
	found, err := v.evidenceOf(reply.Results, len(reply.Results))
	result, took := reply.result(len(found)), time.Since(started)
	if err == nil && result.Abstained && len(found) == 0 {
		err = v.confirmHeld(ctx)
	}
	return memory.Answer{
		Text: cmp.Or(result.Text, memory.NotMentioned), Abstained: result.Abstained, Reason: result.Reason,
		Tier: memory.None, Evidence: found, Shown: len(found), AnswerTime: took,
	}, err
}

// The kinds of record, and the marks that count the turns sent and say whether a search has found them.
const userKind, receiptKind, sentMark, foundMark = "user", "receipt", "sent", "found"

// A receipt lists the memories that the server made or changed for one turn.
type receipt struct {
	Turn     int      `json:"turn"`
	Memories []string `json:"memories"`
}

type remote struct {
	config  Config
	client  *client
	file    *base.File
	resumed bool // the server has been checked against the receipts of earlier runs
}

// user returns the ID under which the server holds this file's turns. It is
// drawn at random, so that no other run's memories are met and no sample is named.
func (r *remote) user(ctx context.Context) (string, error) {
	users, err := base.Records[string](ctx, r.file, userKind)
	if err != nil || len(users) > 0 {
		return strings.Join(users, ""), err
	}
	user := "evimem-" + strings.ToLower(rand.Text())
	var c base.Change
	c.Put(userKind, "", user)
	return user, r.file.Commit(ctx, &c)
}

// resume checks that the server still holds what it acknowledged. One that finds nothing
// of an unfinished input may only be waiting for its end, so that is sent anew.
func (r *remote) resume(ctx context.Context) error {
	loaded, err := r.load(ctx)
	if err != nil {
		return err
	}
	if err = loaded.(*view).confirmHeld(ctx); !errors.Is(err, errLost) || r.file.Mark(sentMark) == len(r.file.Turns()) {
		return err
	}
	var c base.Change
	c.Clear(userKind)
	c.Clear(receiptKind)
	c.Mark(sentMark, 0)
	c.Mark(foundMark, 0)
	return r.file.Commit(ctx, &c)
}

// send posts the outstanding turns one at a time, as a server may revise its
// memories by what comes later.
func (r *remote) send(ctx context.Context) error {
	if !r.resumed && r.file.Mark(sentMark) > 0 {
		if err := r.resume(ctx); err != nil {
			return err
		}
	}
	r.resumed = true
	user, err := r.user(ctx)
	if err != nil {
		return err
	}
	turns, last, lastOf := r.file.Turns(), 0, map[string]int{}
	for position, turn := range turns {
		if !blank(turn) {
			last, lastOf[turn.SessionKey()] = position, position
		}
	}
	probing := r.config.Answers
	for position := r.file.Mark(sentMark); position < len(turns); position++ {
		var c base.Change
		if turn := turns[position]; !blank(turn) {
			request := object{"user_id": user}
			if position == lastOf[turn.SessionKey()] {
				request["session_ends"] = true
			}
			if position == last {
				request["input_ends"] = true
			}
			made, err := r.client.add(ctx, request, turn, r.content(turn))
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
		// After turns 1, 2, 4, 8 and so on, since a run may be cut short, and at the end.
		if probing && (position == last || position&(position+1) == 0 && r.file.Mark(foundMark) == 0) {
			probing = r.noteFound(ctx) == nil
		}
	}
	return nil
}

// noteFound records whether a server that answers also finds its turns. It need not search at all.
func (r *remote) noteFound(ctx context.Context) error {
	loaded, err := r.load(ctx)
	if err != nil {
		return err
	}
	found, err := loaded.(*view).findsTurns(ctx)
	if err != nil {
		return err
	}
	var c base.Change
	c.Mark(foundMark, lo.Ternary(found, 1, 0))
	return r.file.Commit(ctx, &c)
}

func blank(turn memory.Turn) bool { return strings.TrimSpace(turn.Content()) == "" }

func (r *remote) content(turn memory.Turn) string {
	text := turn.Content()
	if r.config.NameInText && turn.Speaker != "" {
		text = turn.Speaker + ": " + text
	}
	return string([]rune(text)) // as JSON delivers it, with invalid bytes replaced
}

// A view searches the server as the receipts describe it.
type view struct {
	*remote
	user    string
	sent    []int            // the positions of the turns, the longest first
	sources map[string][]int // by the memory's ID
}

func (r *remote) load(ctx context.Context) (memory.Retriever, error) {
	receipts, err := base.Records[receipt](ctx, r.file, receiptKind)
	if err != nil {
		return nil, err
	}
	v, turns := &view{remote: r, sources: map[string][]int{}}, r.file.Turns()
	for _, receipt := range receipts {
		if err := r.file.CheckPositions(receipt.Turn); err != nil {
			return nil, err
		}
		v.sent = append(v.sent, receipt.Turn)
		for _, id := range receipt.Memories {
			v.sources[id] = append(v.sources[id], receipt.Turn)
		}
	}
	slices.SortStableFunc(v.sent, func(a, b int) int { return len(turns[b].Text) - len(turns[a].Text) })
	if v.user, err = r.user(ctx); err != nil {
		return nil, err
	}
	return v, nil
}

// Retrieve keeps the server's order.
func (v *view) Retrieve(ctx context.Context, q memory.Query) ([]memory.Evidence, error) {
	if len(v.sent) == 0 || strings.TrimSpace(q.Text) == "" {
		return nil, nil
	}
	hits, err := v.client.search(ctx, v.user, q)
	if err != nil {
		return nil, err
	}
	if len(hits) == 0 {
		return nil, v.confirmHeld(ctx)
	}
	found, err := v.evidenceOf(hits, q.Limit)
	if err == nil && found == nil {
		err = fmt.Errorf("no hit from %s has any text under \"memory\"", v.client.url)
	}
	return found, err
}

// evidenceOf keeps the first hits that say anything. One that cannot be traced to a turn has only its text.
func (v *view) evidenceOf(hits []hit, limit int) (found []memory.Evidence, _ error) {
	seen := map[string]bool{}
	for _, h := range hits {
		if h.User != "" && h.User != v.user {
			return nil, model.Fatal(fmt.Errorf("%s returned a memory of another user", v.client.url))
		}
		if e := v.evidence(h); !seen[e.ID] && len(found) < limit && (e.Text != "" || len(e.Turns) > 0) {
			seen[e.ID], found = true, append(found, e)
		}
	}
	// Some servers give distances, or no scores.
	if len(found) > 0 && found[len(found)-1].Score <= 0 || !slices.IsSortedFunc(found, func(a, b memory.Evidence) int { return cmp.Compare(b.Score, a.Score) }) {
		for rank := range found {
			found[rank].Score = 1 / float64(rank+1)
		}
	}
	return found, nil
}

// evidence names a hit by its turns and text, since a turn whose receipt was
// lost in a crash is sent again and may then be held twice.
func (v *view) evidence(h hit) memory.Evidence {
	var positions []int
	ids, _ := h.Metadata["turn_ids"].([]any)
	for _, named := range append(ids, h.Metadata["turn_id"]) {
		id, _ := named.(string)
		if position, ok := v.file.Position(id); ok {
			positions = append(positions, position)
		}
	}
	positions = base.Union(positions, v.sources[h.id()])
	text := strings.TrimSpace(h.Memory)
	e := v.file.Evidence(names.Digest(positions, text), h.Score, positions...)
	if len(e.Turns) != 1 || text != strings.TrimSpace(v.content(e.Turns[0])) {
		e.Text, e.Previous = text, nil
	}
	if written, _ := h.Metadata["time"].(string); len(e.Turns) == 0 {
		e.At, _ = input.ReadTime(written, input.UnknownOrder) // else it is undated
	}
	return e
}

var errLost = errors.New("if it was reset, --rebuild sends them again")

// confirmHeld tells a search that matches nothing from a server that has lost the turns.
// One that answers for itself has lost them only if it found them before and now finds none.
func (v *view) confirmHeld(ctx context.Context) error {
	if len(v.sent) == 0 || v.config.Answers && v.file.Mark(foundMark) == 0 {
		return nil
	}
	if found, err := v.findsTurns(ctx); err != nil && v.config.Answers {
		return ctx.Err()
	} else if err != nil || found {
		return err
	}
	return model.Fatal(fmt.Errorf("%s finds none of the %d turns that it was sent: %w", v.client.url, len(v.sent), errLost))
}

// findsTurns searches for a few of the turns in their own words.
func (v *view) findsTurns(ctx context.Context) (bool, error) {
	const probes, tokens = 3, 60
	for _, position := range v.sent[:min(probes, len(v.sent))] {
		hits, err := v.client.search(ctx, v.user, memory.Query{Text: excerpt.Focus(v.file.Turns()[position].Content(), nil, tokens), Limit: 1})
		if err != nil || len(hits) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
