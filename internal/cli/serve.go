package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/bench/questions"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/server"
	"github.com/evimem-go/evimem/lacemem"
)

const groupServer = "Server"

// serverFlags are no settings, but have variables as those do.
var serverFlags = options{
	{group: groupServer, name: "dir", usual: "memories", usage: "the `FOLDER` that holds a database for each user"},
	{group: groupServer, name: "addr", usual: "127.0.0.1:8000", usage: "listen on `HOST:PORT`; port 0 picks a free one"},
	valueFlag(groupServer, "token", "", "ask every client for `TOKEN`; needed beyond loopback (default: IRIS_TOKEN, which ps does not show)"),
	countFlag(groupServer, "max-open", server.DefaultMaxOpen, "keep at most `N` databases open"),
}

func serverCommands() []command {
	return []command{{
		name:    "iris serve",
		summary: "offer one memory, or one for each user, as a page and over HTTP",
		description: "Open its address in a browser to add exports, ask, browse, correct and forget. A folder also has\n" +
			"the routes of mem0 and REMO. GET /openapi.json describes them all.",
		examples: `iris serve --db memory.db
iris serve --dir memories
curl localhost:8000/memories -d '{"user_id":"ada","messages":[{"role":"user","content":"I adopted a beagle named Biscuit."}]}'
curl localhost:8000/ask -d '{"user_id":"ada","question":"What is the name of my beagle?"}'`,
		flags: slices.Concat(options{valueFlag(groupServer, "db", "", "serve the one memory in this `FILE`, in place of a folder")}, serverFlags, memoryModelFlags),
		steps: []step{begin(privateText, catalog.ToAdd|catalog.ToAsk), readServerFlags, serve},
	}, {
		name:    "iris mcp",
		summary: "offer one memory to an assistant, over the Model Context Protocol",
		description: "Speaks MCP on standard input and output, with tools to recall, add, browse, correct and forget.\n" +
			"The assistant starts it; a missing file is created. For Claude Code: claude mcp add evimem -- iris mcp --db ~/memory.db",
		examples: "iris mcp --db /home/ada/memory.db",
		flags:    memoryFlags,
		steps:    []step{begin(privateText, catalog.ToAdd|catalog.ToAsk), checkMemoryFile, serveMCP},
	}}
}

// readServerFlags leaves in --db only a file. That flag also takes a folder, as
// --dir does, so a path that does not exist yet is told by its extension.
func readServerFlags(s *session) (err error) {
	path := s.String("db")
	switch info, absent := os.Stat(path); {
	case !s.IsSet("db"):
	case s.IsSet("dir"):
		return usagef("give --db for one memory or --dir for a folder of them, not both")
	case absent == nil && info.IsDir(), absent != nil && !slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, filepath.Ext(path)):
		err = cmp.Or(s.Set("dir", path), s.Set("db", ""))
	}
	for _, o := range serverFlags {
		if value := s.env.Get(o.variable()); value != "" && !s.IsSet(o.name) {
			value, unfit := o.plain(o.name, value)
			err = cmp.Or(err, refuse(unfit != nil, "%s is no value for --%s", o.variable(), o.name), s.Set(o.name, value))
		}
	}
	dir := s.String("dir")
	info, absent := os.Stat(dir)
	return cmp.Or(
		err,
		asUsage(server.CheckAddress(s.String("addr"), s.String("token"))),
		refuse(dir == "", "--dir must name a folder"),
		refuse(absent == nil && !info.IsDir() && s.String("db") == "", "%s is a file, and --dir names a folder of memories: --db serves one file", dir),
	)
}

// readExport is iris add for a file that was sent to the server.
func readExport(ctx context.Context, path string, flags map[string]string) (func(*evimem.Memory) (server.Imported, error), error) {
	opts, err := questions.Options(datasets.QuestionFile{DateOrder: flags["date-order"], Encoding: flags["encoding"], Timezone: flags["timezone"]})
	if err != nil {
		return nil, err
	}
	opts.Sample, opts.Source, opts.Name = flags["indices"], strings.TrimSpace(flags["source"]), filepath.Base(path)
	in, err := untilInterrupt(ctx, func() (catalog.Input, error) { return catalog.ReadInput(path, nil, opts) })
	return func(m *evimem.Memory) (server.Imported, error) {
		counts, err := in.AddTo(ctx, m, lacemem.ImportOptions{Restore: flags["restore"] == "true", User: flags["user"]})
		var report strings.Builder
		in.Name = filepath.Base(path)
		printAdded(&report, in, counts)
		return server.Imported{Added: counts[lacemem.New], Forgotten: counts[lacemem.Forgotten], Report: report.String()}, err
	}, err
}

func serve(s *session) (err error) {
	file := s.String("db")
	// A file that is no memory is refused now, and not at the first request.
	if _, absent := os.Stat(file); absent == nil {
		m, err := s.models.OpenMemory(s.ctx, s.plan, file, evimem.Options{}, catalog.ToList)
		if err != nil {
			return err
		}
		_ = m.Close() // nothing was written
	}
	openTree, err := s.models.Serving(s.ctx, s.plan)
	if err != nil {
		return err
	}
	open := func(ctx context.Context, path string, opts evimem.Options) (*evimem.Memory, error) {
		return s.models.OpenMemory(ctx, s.plan, path, opts, s.use)
	}
	web, err := server.New(server.Options{
		Folder: s.String("dir"), File: file, Open: open, OpenTree: openTree, ReadExport: readExport,
		Version: run.ThisBuild().Version, Token: s.String("token"), MaxOpen: s.Int("max-open"),
		Log: log.New(s.progress.Writer(), "", log.LstdFlags),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, web.Close()) }()
	listener, err := new(net.ListenConfig).Listen(s.ctx, "tcp", s.String("addr"))
	if err != nil {
		return fmt.Errorf("%w; --addr names another address", err)
	}
	s.progress.Printf("Serving %s. Open the address below in a browser; Ctrl-C stops the server.", oneLine(cmp.Or(file, s.String("dir"))))
	fmt.Fprintf(s.stdout, "Listening on http://%s\n", listener.Addr())
	if err = web.Serve(s.ctx, listener); err != nil && s.ctx.Err() != nil {
		s.progress.Warn(err.Error()) // Main reports any error after an interrupt in the same words
	}
	return err
}

func serveMCP(s *session) error {
	s.progress.Printf("Serving MCP on standard input and output.")
	return server.ServeMCP(s.ctx, run.ThisBuild().Version, s.plan.DB, s.open, os.Stdin, s.stdout)
}
