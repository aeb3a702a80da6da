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

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/bench/questions"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/server"
	"github.com/evimem-go/evimem/lacemem"
)

const groupServer = "Server"

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "offer one memory, or one for each user, as a page and over HTTP",
		Description: "Open its address in a browser to add exports, ask, browse, correct and forget. A folder also has\n" +
			"the routes of mem0 and REMO. GET /openapi.json describes them all.",
		UsageText: `iris serve --db memory.db
iris serve --dir memories
curl localhost:8000/memories -d '{"user_id":"ada","messages":[{"role":"user","content":"I adopted a beagle named Biscuit."}]}'
curl localhost:8000/ask -d '{"user_id":"ada","question":"What is the name of my beagle?"}'`,
		Flags: slices.Concat(options{
			valueFlag(groupServer, "db", "", "serve the one memory in this `FILE`, in place of a folder"),
			option{flag: &cli.StringFlag{Category: groupServer, Name: "dir", Value: "memories", Usage: "the `FOLDER` that holds a database for each user"}},
			option{flag: &cli.StringFlag{Category: groupServer, Name: "addr", Value: "127.0.0.1:8000", Usage: "listen on `HOST:PORT`; port 0 picks a free one"}},
			valueFlag(groupServer, "token", "", "ask every client for `TOKEN`; needed beyond loopback (default: IRIS_TOKEN, which ps does not show)"),
			countFlag(groupServer, "max-open", server.DefaultMaxOpen, "keep at most `N` databases open"),
		}, memoryModelOptions()),
		Action: func(c *cli.Context) error {
			from, err := readSources(c, flagsOf(c), c.String("config"), privateText)
			if err != nil {
				return err
			}
			file, err := servedFile(c)
			if err != nil {
				return err
			}
			// These flags are no settings, but have variables as those do.
			for _, flag := range []string{"dir", "addr", "token", "max-open"} {
				if variable := variableOf(flag); !c.IsSet(flag) && from.env.Get(variable) != "" && c.Set(flag, from.env.Get(variable)) != nil {
					return usagef("%s is no value for --%s", variable, flag)
				}
			}
			if err := server.CheckAddress(c.String("addr"), c.String("token")); err != nil {
				return asUsage(err)
			}
			if c.Int("max-open") < 1 || c.String("dir") == "" {
				return usagef("--max-open must be 1 or more, and --dir must name a folder")
			}
			if info, err := os.Stat(c.String("dir")); err == nil && !info.IsDir() && file == "" {
				return usagef("%s is a file, and --dir names a folder of memories: --db serves one file", c.String("dir"))
			}
			plan, err := from.plan(c)
			if err != nil {
				return err
			}
			return withSession(c, plan, func(s *session) error { return s.serve(file) })
		},
	}
}

// servedFile is the file that --db names. That flag also takes a folder, as --dir
// does, so a path that does not exist yet is told by its extension.
func servedFile(c *cli.Context) (string, error) {
	path := c.String("db")
	switch info, err := os.Stat(path); {
	case !c.IsSet("db"):
		return "", nil
	case c.IsSet("dir"):
		return "", usagef("give --db for one memory or --dir for a folder of them, not both")
	case err == nil && !info.IsDir(), err != nil && slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, filepath.Ext(path)):
		return path, nil
	}
	return "", c.Set("dir", path)
}

// readExport is iris add for a file that was sent to the server.
func readExport(ctx context.Context, path string, flags map[string]string) (func(*evimem.Memory) (server.Imported, error), error) {
	opts, err := questions.Options(datasets.QuestionFile{DateOrder: flags["date-order"], Encoding: flags["encoding"], Timezone: flags["timezone"]})
	if err != nil {
		return nil, err
	}
	opts.Sample, opts.Source, opts.Name = flags["indices"], strings.TrimSpace(flags["source"]), filepath.Base(path)
	inputs, err := catalog.ReadInputs(ctx, []string{path}, nil, opts)
	return func(m *evimem.Memory) (server.Imported, error) {
		counts, err := inputs[0].AddTo(ctx, m, lacemem.ImportOptions{Restore: flags["restore"] == "true", User: flags["user"]})
		var report strings.Builder
		inputs[0].Name = filepath.Base(path)
		printAdded(&report, inputs[0], counts)
		return server.Imported{Added: counts[lacemem.New], Forgotten: counts[lacemem.Forgotten], Report: report.String()}, err
	}, err
}

func (s *session) serve(file string) (err error) {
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
		return s.models.OpenMemory(ctx, s.plan, path, opts, catalog.ToAdd|catalog.ToAsk)
	}
	web, err := server.New(server.Options{
		Folder: s.flags.String("dir"), File: file, Open: open, OpenTree: openTree, ReadExport: readExport,
		Version: run.ThisBuild().Version, Token: s.flags.String("token"), MaxOpen: s.flags.Int("max-open"),
		Log: log.New(s.flags.App.ErrWriter, "", log.LstdFlags),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, web.Close()) }()
	listener, err := new(net.ListenConfig).Listen(s.ctx, "tcp", s.flags.String("addr"))
	if err != nil {
		return fmt.Errorf("%w; --addr names another address", err)
	}
	s.progress.Printf("Serving %s. Open the address below in a browser; Ctrl-C stops the server.", oneLine(cmp.Or(file, s.flags.String("dir"))))
	fmt.Fprintf(s.stdout, "Listening on http://%s\n", listener.Addr())
	if err = web.Serve(s.ctx, listener); err != nil && s.ctx.Err() != nil {
		s.progress.Warn(err.Error()) // Main reports any error after an interrupt in the same words
	}
	return err
}

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name:  "mcp",
		Usage: "offer one memory to an assistant, over the Model Context Protocol",
		Description: "Speaks MCP on standard input and output, with tools to recall, add, browse, correct and forget.\n" +
			"The assistant starts it; a missing file is created. For Claude Code: claude mcp add evimem -- iris mcp --db ~/memory.db",
		UsageText: "iris mcp --db /home/ada/memory.db",
		Flags:     memoryOptions(),
		Action: func(c *cli.Context) error {
			plan, err := planOf(c, privateText)
			if err == nil {
				err = checkMemoryFile(plan.DB, false)
			}
			if err != nil {
				return err
			}
			return withSession(c, plan, func(s *session) error {
				s.progress.Printf("Serving MCP on standard input and output.")
				return server.ServeMCP(s.ctx, run.ThisBuild().Version, plan.DB, s.opener(catalog.ToAdd|catalog.ToAsk), os.Stdin, s.stdout)
			})
		},
	}
}
