package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/importer"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems"
	"github.com/evimem-go/evimem/systems/remo"
)

// OpenMemory opens a person's own memory for a use, with the embedder that built
// it. Only a use that adds makes a missing file.
func (m *Models) OpenMemory(ctx context.Context, p *Plan, path string, opts evimem.Options, use Use) (_ *evimem.Memory, err error) {
	// The file says which models it needs, so it is opened with none. If it is
	// missing, it is made only once they are at hand.
	bare := evimem.Options{Models: &evimem.Models{}, MustExist: true, Progress: opts.Progress}
	mem, err := evimem.Open(ctx, path, bare)
	if use == ToList {
		return mem, err
	}
	if use&ToAsk != 0 {
		// The settings may be those of other commands too, so they are not refused. The asking reports a faulty template.
		of := effects{}
		_ = of.noteRoles(ctx, p)
		m.progress.Warn(of.faults()...)
	}
	p = p.forUse(use)
	defer func() {
		if err != nil && mem != nil {
			err = errors.Join(err, mem.Close())
		}
	}()
	if err == nil {
		err = p.keepEmbedder(ctx, path, mem.Store())
	} else if errors.Is(err, fs.ErrNotExist) && !opts.MustExist && use&ToAdd != 0 {
		err = nil
	}
	if err != nil {
		return nil, err
	}
	parts, err := m.personalParts(ctx, p, use)
	if err != nil {
		return nil, err
	}
	if opts.Models = &parts.Models; mem == nil {
		mem, err = evimem.Open(ctx, path, opts)
	} else if err = mem.SetModels(ctx, opts.Models); err == nil && opts.User != "" {
		err = mem.SetUser(ctx, opts.User)
	}
	if err == nil && use&ToAdd != 0 {
		err = p.recordEmbedder(ctx, mem.Store(), parts.Embedder)
	}
	if err == nil && use&(ToAsk|ToSearch) != 0 {
		var unextracted, unembedded bool
		if unextracted, unembedded, err = mem.Store().Unfinished(ctx); unextracted || unembedded && parts.Embedder != nil {
			m.progress.Warn("some turns are not fully indexed, so they may be missed: an iris add is still running, or has to be run again with these settings")
		}
	}
	if err != nil {
		return nil, err
	}
	return mem, nil
}

// personalParts is safe for concurrent use, as a server opens several memories at once.
func (m *Models) personalParts(ctx context.Context, p *Plan, use Use) (parts systems.Parts, err error) {
	if p.System != systems.EviMem {
		return parts, fmt.Errorf("the settings name the system %s, but a memory of your own is always evimem's: give --set system=evimem", p.System)
	}
	m.opening.Lock()
	defer m.opening.Unlock()
	m.execution.NoCache = true // a person's text stays out of the cache on disk
	if err := m.admit(ctx, p); err != nil {
		return parts, err
	}
	l := &loader{Models: m, plan: p}
	embedder, err := l.embedder(ctx, p.roles["embed"])
	if err == nil {
		parts, err = l.parts(ctx, use)
	}
	parts.Embedder = embedder
	return parts, err
}

// Serving opens a server's models ahead of its first request. It returns what
// opens a user's REMO tree; [Models.OpenMemory] opens their memory.
func (m *Models) Serving(ctx context.Context, p *Plan) (func(ctx context.Context, path string) (*remo.Store, error), error) {
	parts, err := m.personalParts(ctx, p.forUse(ToAdd|ToAsk), ToAdd|ToAsk)
	parts.Config = p.config("remo")
	open := func(ctx context.Context, path string) (*remo.Store, error) { return systems.OpenRemo(ctx, path, parts) }
	return open, cmp.Or(err, parts.Config.Validate())
}

const embedderNote = "builders"

// An embedderRecord is what a memory notes of its embedder, since a query must be
// embedded as the turns were. Any extractor can follow any other, so none is noted.
type embedderRecord struct {
	Embed      endpoint `json:"embed"`
	Embedder   string   `json:"embedder"` // the name that Embed goes by in the file
	Dimensions int      `json:"dimensions,omitempty"`
}

func readEmbedderRecord(ctx context.Context, store *lacemem.Memory) (b embedderRecord, err error) {
	note, err := store.Note(ctx, embedderNote)
	if err == nil && note != "" && json.Unmarshal([]byte(note), &b) != nil {
		b = embedderRecord{} // the file's own record of its embedder will do
	}
	return b, err
}

func (p *Plan) recordEmbedder(ctx context.Context, store *lacemem.Memory, embedder model.Embedder) error {
	if earlier, err := readEmbedderRecord(ctx, store); err != nil || embedder == nil && earlier.Embedder != "" {
		return err // going by keywords for now does not unsay the vectors that are there
	}
	e := p.roles["embed"]
	if e.Provider == Local && isFolder(e.Model) {
		e.Model, _ = filepath.Abs(e.Model) // fails only if the working folder is gone
	}
	e.BaseURL = names.PublicURL(e.BaseURL)
	b := embedderRecord{Embed: e, Dimensions: e.dimensions}
	if embedder != nil {
		b.Embedder = embedder.Name()
	}
	note, _ := json.Marshal(b) // of strings and a number
	return store.SetNote(ctx, embedderNote, string(note))
}

// keepEmbedder gives the plan the embedder that built a memory, unless the user named one.
func (p *Plan) keepEmbedder(ctx context.Context, path string, store *lacemem.Memory) error {
	origin, err := store.Origin(ctx)
	if err != nil {
		return err
	}
	b, err := readEmbedderRecord(ctx, store)
	if origin.Embedder != "" && !model.SameSpace(origin.Embedder, b.Embedder) && origin.Embedder+model.Prefixed != b.Embedder {
		b = embedderCalled(origin.Embedder)
	}
	// A build that got nowhere binds the memory to nothing.
	if bound := origin.Embedder != "" || origin.Extractor != "" && b.Embed.Provider == Local; err != nil || !bound {
		return err
	}
	if p.roles["embed"], err = p.embedderFor(b); err != nil {
		p.Warnings = append(slices.Clip(p.Warnings), fmt.Sprintf("%s is searched by KEYWORDS ALONE: %v", path, err))
	}
	return nil
}

// embedderFor returns the embedder that the user named, or else the one behind a
// file's vectors. A hosted one is looked for only on the server that this command
// names: what a file says never sends text or a key anywhere.
func (p *Plan) embedderFor(b embedderRecord) (endpoint, error) {
	stored, role := b.Embed, p.Roles.Embed
	switch role.Model = stored.Model; {
	case p.roles["embed"].named || stored.Model == "":
		return p.roles["embed"], nil
	case stored.Provider == Local:
		return endpoint{Provider: Local, Model: stored.Model}, nil
	case p.Provider != Local || role.Provider != "" || role.BaseURL != "":
		e, err := p.hosted("embed", role)
		// A server of one's own may move, but is never taken for the provider's.
		sameKind := (e.BaseURL == "") == (stored.BaseURL == "")
		if stored.guessed {
			sameKind = e.Provider != Ollama || makerOf(stored.Model) == ""
		}
		if e.dimensions = b.Dimensions; err == nil && sameKind && (e.Provider == Google) == (stored.Provider == Google) {
			return e, nil
		}
	}
	how := "--provider " + stored.Provider
	if stored.BaseURL != "" {
		how = "--base-url " + stored.BaseURL
	}
	return noEmbedder, fmt.Errorf("it has the vectors of %s, whose server this command does not name; %s uses them", stored.Model, how)
}

// embedderCalled guesses an embedder from its name, for a file that builddb,
// precompute or a Go program gave its vectors.
func embedderCalled(name string) embedderRecord {
	name, suffix, _ := strings.Cut(name, "@")
	if slices.Contains(Precisions, suffix) {
		return embedderRecord{Embed: endpoint{Provider: Local, Model: name}}
	}
	b := embedderRecord{Embed: endpoint{Provider: providerOf(name), Model: name, guessed: true}}
	_, _ = fmt.Sscan(suffix, &b.Dimensions) // most names have none
	return b
}

// An Input is a file that has been read, or notes that were typed or piped in.
type Input struct {
	Name string
	importer.Conversation
	incoming *lacemem.Incoming
	notes    []evimem.Arrival // stand for the file, if there are any
	opts     importer.Options
}

const maxNotes = 10_000 // as over HTTP; more is a transcript, which stays undated

// Note is the input of one note, said by the user, now. Unless it is given a
// source it has the default one, so that it is not forgotten with some file's.
func Note(text string, opts importer.Options) Input {
	note := evimem.Arrival{Turn: evimem.Turn{Source: opts.Source, Text: text}, Live: true}
	return Input{Name: "--text", Conversation: importer.Conversation{Format: "note"}, notes: []evimem.Arrival{note}, opts: opts}
}

// ReadInput reads a file, to be added later. The path "-" is stdin.
func ReadInput(path string, stdin io.Reader, opts importer.Options) (in Input, err error) {
	in.Name, in.opts = path, opts
	var scanErr error // names the file itself
	in.incoming, err = lacemem.ReadIncoming(func(yield func(memory.Message) error) error {
		if path != "-" {
			in.Conversation, scanErr = importer.ScanFile(path, opts, yield)
			return scanErr
		}
		in.Name = "standard input"
		return in.scanPipe(stdin, yield)
	})
	if err != nil && scanErr == nil {
		err = fmt.Errorf("%s: %w", in.Name, err)
	}
	return in, err
}

// scanPipe takes messages that have neither times nor ids for notes that are said now.
func (in *Input) scanPipe(stdin io.Reader, yield func(memory.Message) error) (err error) {
	allNotes := true
	in.Conversation, err = importer.Scan(stdin, in.opts, func(m memory.Message) error {
		if allNotes = allNotes && m.ID == "" && m.At.IsZero() && len(in.notes) < maxNotes; allNotes {
			note := evimem.Arrival{Turn: m.Turn, Live: true}
			if m.SourceGuessed {
				note.Source = ""
			}
			in.notes = append(in.notes, note)
		}
		return yield(m)
	})
	if !allNotes || in.Format == importer.OpenAI && len(in.notes) > 1 {
		in.notes = nil
	}
	for i, note := range in.notes {
		if note.Session == "undated" || in.Format == importer.OpenAI {
			in.notes[i].Session = ""
		}
	}
	return err
}

// AddTo stores the input, which can then not be used again.
func (in Input) AddTo(ctx context.Context, m *evimem.Memory, how lacemem.ImportOptions) (counts lacemem.Imported, err error) {
	if in.incoming != nil {
		defer func() { err = errors.Join(err, in.incoming.Close()) }()
	}
	if len(in.notes) == 0 {
		how.ZoneGiven, how.OrderGiven, how.Rename, how.State = in.opts.Zone != nil, in.opts.DateOrder != "", in.opts.Source != "", in.State
		return m.Import(ctx, in.incoming, how)
	}
	user, err := m.User(ctx)
	if err != nil {
		return counts, err
	}
	for i, note := range in.notes {
		in.notes[i].Speaker = cmp.Or(note.Speaker, user, string(memory.User))
	}
	results, err := m.Store().Append(ctx, time.Now().In(cmp.Or(in.opts.Zone, time.Local)), in.notes)
	for _, r := range results {
		counts[r.Outcome]++
	}
	return counts, err
}
