package cli

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/systems/remo"
)

func buildDBCommand() *cli.Command {
	return &cli.Command{
		HelpName:    "builddb",
		Usage:       "build LaceMem databases, or another system's, from dialogue, ahead of time",
		Description: "Given the same data and models, iris run finds the databases and builds nothing.\nThe same command resumes a build that stopped.",
		UsageText: `builddb --sample
builddb --provider openai --dry-run
builddb --indices conv-26,conv-30 --db 'dbs/{sample_id}.sqlite.db' --no-embed`,
		Flags: slices.Concat(dataFlags(), memoryFlags(), options{systemFlag(groupMemory)},
			options{switchFlag(groupMemory, "no-embed", "", "leave the embeddings and similarity edges to precompute")},
			modelFlags(), options{dryRunFlag(groupCalls)}, callFlags(), workFlags()),
		Action: func(c *cli.Context) error {
			plan, err := planOf(c, benchmarkText)
			if err != nil {
				return err
			}
			plan = plan.ForUse(catalog.ToAdd)
			return withWork(c, catalog.ToAdd, plan, func(s *session) error { return s.models.Build(s.ctx, plan, s.work, s.printLine) })
		},
	}
}

func precomputeCommand() *cli.Command {
	return &cli.Command{
		HelpName:    "precompute",
		Usage:       "fill in the embeddings and similarity edges of databases, ahead of time",
		ArgsUsage:   "[DATABASE...]",
		Description: "It creates no database. One made by the Python version gets vectors that both versions can read.\nThe same command resumes work that stopped.",
		UsageText: `builddb --sample --no-embed && precompute
builddb --indices conv-26,conv-30 --db 'dbs/{sample_id}.sqlite.db' --no-embed
precompute --db 'dbs/{sample_id}.sqlite.db'
precompute dbs/conv-26.sqlite.db --verify`,
		Flags: slices.Concat(options{
			listFlag(groupMemory, "db", "", "a database; {sample_id} in the `PATTERN` stands for every sample (default: those under cache/ that builddb made for this embedder)"),
			switchFlag(groupMemory, "force", "", "replace the vectors that are there, whichever model made them"),
			switchFlag(groupMemory, "verify", "", "only check that every vector is there and sound"),
			countFlag(groupMemory, "batch-size", lacemem.DefaultBatchSize, "embed `N` texts a call"),
		}, dataFlags(), endpointFlags(), options{
			valueFlag(groupModels, "embed-model,model", "embed_model", "the embedder's `NAME`; local is the in-process one (default: as for iris run)"),
			precisionFlag(),
		}, callFlags(), workFlags()),
		Action: func(c *cli.Context) error {
			patterns := slices.Concat(c.StringSlice("db"), c.Args().Slice())
			if len(patterns) == 0 {
				from, err := readSources(c, flagsOf(c), c.String("config"), privateText) // no .env yet
				if err != nil {
					return err
				}
				patterns = []string{catalog.Assigned(from.Assignments).DB}
			}
			plan, err := planOf(c, slices.ContainsFunc(patterns, func(p string) bool { return catalog.NamesPrivateText(c.Context, p) }))
			if err != nil {
				return err
			}
			plan = plan.ForUse(catalog.ToSearch)
			plan.NoCache = plan.NoCache || plan.Private // a person's text stays out of the cache on disk
			todo := catalog.Precomputation{Patterns: patterns, Force: c.Bool("force"), Verify: c.Bool("verify"), BatchSize: c.Int("batch-size")}
			return withWork(c, catalog.ToSearch, plan, func(s *session) error {
				return s.models.Precompute(s.ctx, plan, s.work, todo, s.printLine)
			})
		},
	}
}

func settingsCommand() *cli.Command {
	return &cli.Command{
		Name:        "settings",
		Usage:       "print every setting, as a file for --config",
		Description: "Shows what run would use, given the same flags, environment and file.",
		UsageText:   "iris settings --preset paper > paper.yaml\niris run --config paper.yaml",
		Flags:       without(runOptions(), "dry-run", "rebuild", "api-key"),
		Action: func(c *cli.Context) error {
			s, err := settingsOf(c, benchmarkText)
			if err != nil {
				return err
			}
			return s.WriteYAML(c.App.Writer)
		},
	}
}

func promptsCommand() *cli.Command {
	return &cli.Command{
		Name:      "prompts",
		Usage:     "write the built-in prompts to a folder, to edit",
		ArgsUsage: "FOLDER",
		Description: "Only chat models have prompts. Edit the files that you want to change; the others may be deleted.\n" +
			"A file that is there already is left as it is.",
		UsageText: "iris prompts my-prompts\niris run --sample --provider openai --prompts my-prompts",
		Before:    takes(1, 1, "name one folder to write the prompts to, as in: iris prompts my-prompts"),
		Action: func(c *cli.Context) error {
			return catalog.WritePrompts(c.Args().First(), func(path string, kept bool) {
				if kept {
					fmt.Fprintf(c.App.ErrWriter, "%s is there already, and is left as it is\n", path)
				} else {
					fmt.Fprintln(c.App.Writer, path)
				}
			})
		},
	}
}

func treeCommand() *cli.Command {
	return &cli.Command{
		Name:        "tree",
		Usage:       "write a REMO memory out as its YAML folders",
		ArgsUsage:   "FOLDER",
		Description: "Writes one file for each message, pair and summary into a new folder. No model is needed.",
		UsageText:   "builddb --sample --system remo --db remo.db\niris tree --db remo.db folders",
		Flags:       options{valueFlag(groupMemory, "db", "", "the memory's `FILE`, from --system remo or iris serve")},
		Action: func(c *cli.Context) error {
			dir := c.Args().First()
			if c.String("db") == "" || c.NArg() != 1 || dir == "" {
				return usagef("name the memory and one new folder, as in: iris tree --db remo.db folders")
			}
			files, err := remo.Export(c.Context, c.String("db"), dir)
			if err == nil {
				fmt.Fprintf(c.App.Writer, "Wrote %d files in %s.\n", files, oneLine(dir))
			}
			return err
		},
	}
}
