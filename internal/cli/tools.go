package cli

import (
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/systems/remo"
)

func buildCommands() []command {
	return []command{{
		name:        "builddb",
		summary:     "build LaceMem databases, or another system's, from dialogue, ahead of time",
		description: "Given the same data and models, iris run finds the databases and builds nothing.\nThe same command resumes a build that stopped.",
		examples: `builddb --sample
builddb --provider openai --dry-run
builddb --indices conv-26,conv-30 --db 'dbs/{sample_id}.sqlite.db' --no-embed`,
		flags: slices.Concat(dataFlags(), databaseFlags, modelFlags, options{
			systemFlag(groupMemory),
			switchFlag(groupMemory, "no-embed", "", "leave the embeddings and similarity edges to precompute"),
			dryRunFlag(groupCalls),
		}, callFlags, workFlags),
		steps: []step{begin(benchmarkText, catalog.ToAdd), chooseWork, estimateWork, build},
	}, {
		name:        "precompute",
		summary:     "fill in the embeddings and similarity edges of databases, ahead of time",
		args:        "[DATABASE...]",
		description: "It creates no database. One made by the Python version gets vectors that both versions can read.\nThe same command resumes work that stopped.",
		examples: `builddb --sample --no-embed && precompute
builddb --indices conv-26,conv-30 --db 'dbs/{sample_id}.sqlite.db' --no-embed
precompute --db 'dbs/{sample_id}.sqlite.db'
precompute dbs/conv-26.sqlite.db --verify`,
		flags: slices.Concat(options{
			listFlag(groupMemory, "db", "", "a database; {sample_id} in the `PATTERN` stands for every sample (default: those under cache/ that builddb made for this embedder)"),
			switchFlag(groupMemory, "force", "", "replace the vectors that are there, whichever model made them"),
			switchFlag(groupMemory, "verify", "", "only check that every vector is there and sound"),
			countFlag(groupMemory, "batch-size", lacemem.DefaultBatchSize, "embed `N` texts a call"),
		}, dataFlags(), endpointFlags, options{
			valueFlag(groupModels, "embed-model,model", "embed_model", "the embedder's `NAME`; local is the in-process one (default: as for iris run)"),
			precisionFlag,
		}, callFlags, workFlags),
		steps: []step{precompute},
	}}
}

func build(s *session) error { return s.models.Build(s.ctx, s.work, s.printLine) }

// precompute looks at the databases first, as only they can tell whose text it is.
func precompute(s *session) error {
	patterns := slices.Concat(s.StringSlice("db"), s.Args().Slice())
	if len(patterns) == 0 {
		if err := s.readSources(s.declared, privateText); err != nil { // no .env yet
			return err
		}
		patterns = []string{catalog.Assigned(s.file.Assignments).DB}
	}
	private := slices.ContainsFunc(patterns, func(p string) bool { return catalog.NamesPrivateText(s.ctx, p) })
	if err := s.take(begin(private, catalog.ToSearch), chooseWork); err != nil {
		return err
	}
	todo := catalog.Precomputation{Patterns: patterns, Force: s.Bool("force"), Verify: s.Bool("verify"), BatchSize: s.Int("batch-size")}
	return s.models.Precompute(s.ctx, s.work, todo, s.printLine)
}

func toolCommands() []command {
	return []command{{
		name:        "iris settings",
		summary:     "print every setting, as a file for --config",
		description: "Shows what run would use, given the same flags, environment and file.",
		examples:    "iris settings --preset paper > paper.yaml\niris run --config paper.yaml",
		flags:       without(runFlags(), "dry-run", "rebuild", "api-key"),
		steps:       []step{begin(benchmarkText, catalog.ToList), func(s *session) error { return s.plan.WriteYAML(s.stdout) }},
	}, {
		name:    "iris prompts",
		summary: "write the built-in prompts to a folder, to edit",
		args:    "FOLDER",
		description: "Only chat models have prompts. Edit the files that you want to change; the others may be deleted.\n" +
			"A file that is there already is left as it is.",
		examples: "iris prompts my-prompts\niris run --sample --provider openai --prompts my-prompts",
		steps:    []step{takes(1, 1, "name one folder to write the prompts to, as in: iris prompts my-prompts"), writePrompts},
	}, {
		name:        "iris tree",
		summary:     "write a REMO memory out as its YAML folders",
		args:        "FOLDER",
		description: "Writes one file for each message, pair and summary into a new folder. No model is needed.",
		examples:    "builddb --sample --system remo --db remo.db\niris tree --db remo.db folders",
		flags:       options{valueFlag(groupMemory, "db", "", "the memory's `FILE`, from --system remo or iris serve")},
		steps:       []step{writeTree},
	}, {
		name:        "iris completion",
		summary:     "print the script that completes commands and flags in bash, zsh or fish",
		args:        "SHELL",
		description: "One script serves iris, builddb and precompute. Put its line in your shell's start-up file.",
		examples: `eval "$(iris completion bash)"   # in ~/.bashrc
eval "$(iris completion zsh)"    # in ~/.zshrc, after compinit
iris completion fish | source    # in ~/.config/fish/config.fish`,
		steps: []step{printCompletionScript},
	}}
}

func writePrompts(s *session) error {
	return catalog.WritePrompts(s.Args().First(), func(path string, kept bool) {
		if kept {
			s.progress.Printf("%s is there already, and is left as it is", path)
		} else {
			fmt.Fprintln(s.stdout, path)
		}
	})
}

func writeTree(s *session) error {
	dir := s.Args().First()
	if s.String("db") == "" || s.NArg() != 1 || dir == "" {
		return usagef("name the memory and one new folder, as in: iris tree --db remo.db folders")
	}
	files, err := remo.Export(s.ctx, s.String("db"), dir)
	if err == nil {
		fmt.Fprintf(s.stdout, "Wrote %d files in %s.\n", files, oneLine(dir))
	}
	return err
}
