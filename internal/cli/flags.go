package cli

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/python"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model"
)

// An option is one row of the table from which the parser, the settings, the
// environment's variables, the help and the completion all work.
type option struct {
	kind    kind
	group   string // of the help; one with none is hidden
	name    string
	alias   string
	key     string // of the setting that it stands for, if any; ROLE in it is named by a value ROLE=VALUE
	usage   string
	usual   string   // its value if it is left out
	choices []string // what Tab offers; with none, it offers files
	isRare  bool     // --help only names it
	negated bool     // this is the --no- form of a switch
}

type options = []option

type kind int

const (
	isValue kind = iota
	isSwitch
	isCount
	isList
)

// valueFlag declares a flag that takes a value. A comma joins its name to any alias.
func valueFlag(group, names, key, usage string, choices ...string) option {
	name, alias, _ := strings.Cut(names, ",")
	return option{group: group, name: name, alias: alias, key: key, usage: usage, choices: choices}
}

// countFlag declares a whole number. It cannot be negative, nor 0 unless that is its default.
func countFlag(group, names string, usual int, usage string) option {
	name, alias, _ := strings.Cut(names, ",")
	return option{kind: isCount, group: group, name: name, alias: alias, usage: usage, usual: strconv.Itoa(usual)}
}

// listFlag declares a flag that may be given several times.
func listFlag(group, name, key, usage string) option {
	return option{kind: isList, group: group, name: name, key: key, usage: usage}
}

func switchFlag(group, name, key, usage string) option {
	return option{kind: isSwitch, group: group, name: name, key: key, usage: usage}
}

// onFlag declares a switch that has a --no- form.
func onFlag(group, name, key, usage string) option {
	return option{kind: isSwitch, group: group, name: name, key: key, usage: usage, usual: "true"}
}

func rare(o option) option {
	o.isRare = true
	return o
}

func (o option) isNegatable() bool { return o.kind == isSwitch && o.usual == "true" }

// variable is IRIS_TOP_K for --top-k, and so on.
func (o option) variable() string {
	return "IRIS_" + strings.ToUpper(strings.ReplaceAll(o.name, "-", "_"))
}

// declaration is the flag for the parser, which is given only what [normalize] has checked.
func (o option) declaration() cli.Flag {
	if o.kind == isList {
		return &cli.StringSliceFlag{Name: o.name}
	}
	return &cli.StringFlag{Name: o.name, Value: o.usual}
}

// without leaves out the flags of some names.
func without(flags options, names ...string) options {
	return slices.DeleteFunc(slices.Clone(flags), func(o option) bool { return slices.Contains(names, o.name) })
}

func visible(flags options) options {
	return slices.DeleteFunc(slices.Clone(flags), func(o option) bool { return o.group == "" })
}

// spellings returns the flags under each way to write them.
func spellings(flags options) map[string]option {
	known := map[string]option{}
	for _, o := range flags {
		known[o.name] = o
		if o.alias != "" {
			known[o.alias] = o
		}
		if o.negated = o.isNegatable(); o.negated {
			known["no-"+o.name] = o
		}
	}
	return known
}

// normalize rewrites a command line into the one form that the flag parser
// reads rightly: --name=value under each flag's first name, then "--", then the
// positional arguments. On the way it takes unique prefixes, --no-X for a switch
// that is on by default, flags after positionals, and decimal numbers only.
func normalize(c command, args []string) (normal []string, err error) {
	known := spellings(c.flags)
	var positional []string
	for len(args) > 0 {
		arg := args[0]
		if args = args[1:]; arg == "--" {
			break
		}
		if !strings.HasPrefix(arg, "-") || arg == "-" {
			positional = append(positional, arg)
			continue
		}
		typed, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		name, err := complete(c, known, typed)
		if err != nil {
			return nil, err
		}
		o := known[name]
		switch {
		case hasValue:
		case o.kind == isSwitch:
			value = "true"
		case len(args) == 0 || strings.HasPrefix(args[0], "--"):
			return nil, usagef("--%s needs a value", name)
		default:
			value, args = args[0], args[1:]
		}
		// Otherwise the secret would be quoted in an error, or asked as a question.
		if (value == "" || value == "=") && slices.Contains(secretFlags, o.name) && couldBeSecret(args) {
			return nil, usagef("--%s is empty and a word follows it: write --%[1]s=VALUE with no space", name)
		}
		if value, err = o.plain(name, value); err != nil {
			return nil, err
		}
		normal = append(normal, "--"+o.name+"="+value)
	}
	if positional = append(positional, args...); len(positional) > 0 && c.args == "" {
		return nil, usagef("unexpected argument %q: %s takes only flags; a list is written with commas, but --speaker and --source are repeated", positional[0], c.name)
	}
	return slices.Concat(normal, []string{"--"}, positional), nil
}

// complete finds the flag name that begins with what was typed.
func complete(c command, known map[string]option, typed string) (string, error) {
	if _, ok := known[typed]; ok {
		return typed, nil
	}
	fitting := slices.DeleteFunc(slices.Sorted(maps.Keys(known)), func(name string) bool { return !strings.HasPrefix(name, typed) })
	if typed == "" || len(fitting) == 0 {
		return "", unknownFlag(c, typed)
	}
	fitting = python.Narrow(fitting)
	return fitting[0], refuse(len(fitting) > 1, "--%s could be --%s", typed, strings.Join(fitting, " or --"))
}

// unknownFlag points to a flag that is spelt much the same, or else to the commands that have it.
func unknownFlag(c command, typed string) error {
	var owners []string
	for _, other := range allCommands() {
		if _, has := spellings(visible(other.flags))[typed]; has {
			owners = append(owners, other.name)
		}
	}
	hint := ""
	if nearest := names.Nearest(typed, slices.Sorted(maps.Keys(spellings(visible(c.flags))))); nearest != "" {
		hint = " (did you mean --" + nearest + "?)"
	} else if len(owners) > 0 {
		hint = " (it belongs to " + names.List(owners, 3) + ")"
	}
	return usagef("unknown flag --%s%s; `%s --help` lists the flags", typed, hint, c.name)
}

// plain checks a value against its flag's kind and writes it in the plainest way.
func (o option) plain(name, value string) (string, error) {
	switch o.kind {
	case isSwitch:
		on, err := strconv.ParseBool(value)
		return strconv.FormatBool(on != o.negated), refuse(err != nil, "--%s is a switch and takes no value", name)
	case isCount:
		n, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil {
			return "", usagef("--%s needs a whole number, not %q", name, value)
		}
		usual, _ := strconv.Atoi(o.usual) // countFlag wrote it
		return strconv.Itoa(n), refuse(n < min(1, usual), "--%s must be at least %d", name, min(1, usual))
	}
	return value, nil
}

// The groups of the help that several commands have.
const (
	groupQuestions = "Data and questions"
	groupImport    = "Reading a conversation"
	groupMemory    = "Memory"
	groupModels    = "Models"
	groupCalls     = "Calls and cost"
	groupMethod    = "Method"
	groupAblations = "Ablations"
	groupWork      = "Running"
)

// The flags that several commands have.
var (
	// importFlags settle what an export leaves open.
	importFlags = options{
		valueFlag(groupImport, "date-order", "date_order", "the `ORDER` of a date such as 03/04/22: dmy, mdy or ymd (default: as the file's dates prove)", "dmy", "mdy", "ymd"),
		valueFlag(groupImport, "timezone", "timezone", "the `ZONE` of times that name none, such as Europe/Lisbon or +05:30 (default: this machine's for a server's times, else UTC)"),
		valueFlag(groupImport, "encoding", "encoding", "the character set `NAME` of any file that is not UTF-8, such as windows-1251 or shift_jis (default: detected)"),
	}
	questionFileFlags = slices.Concat(options{
		valueFlag(groupQuestions, "questions", "questions", "your own questions, in a CSV or JSON Lines `FILE` with question and answer; --data is then an export or a memory's database"),
		valueFlag(groupImport, "user", "user", "the speaker `NAME` whom \"I\" stands for in your own questions"),
	}, importFlags)
	databaseFlags = options{
		valueFlag(groupMemory, "db", "db", "the database, built if absent; several samples need {sample_id} in the `PATTERN` (default: under cache/, named for the data and models)"),
		switchFlag(groupMemory, "rebuild", "", "delete the database and build it again"),
	}
	endpointFlags = options{
		valueFlag(groupModels, "provider", "provider", "`NAME` is local, ollama, openai or google_ai; local overrules every model and server (default: local, but for a benchmark by the key or base URL at hand)", catalog.Providers...),
		rare(valueFlag(groupModels, "api-key", "", "the provider's `KEY` (default: OPENAI_API_KEY or GEMINI_API_KEY)")),
		valueFlag(groupModels, "base-url", "base_url", "the `URL` of an OpenAI-compatible server (default: OPENAI_BASE_URL)"),
		rare(valueFlag(groupModels, "env-file", "", "read variables from `FILE` (default: .env for a benchmark, and none for your own text)")),
	}
	precisionFlag = rare(valueFlag(groupModels, "precision", "precision", "the `ARITHMETIC` of the in-process models: int8, int16 or float32 (default: int8)", catalog.Precisions...))
	modelFlags    = slices.Concat(endpointFlags, options{
		valueFlag(groupModels, "model", "model", "the `NAME` of the model that judges and answers; with a base URL or ollama, also of the other roles that call one (default: the provider's)"),
		rare(valueFlag(groupModels, "small-model", "small_model", "the `NAME` of the other chat roles' model")),
		valueFlag(groupModels, "embed-model", "embed_model", "the embedder's `NAME`; local is the in-process one, local:NAME another, and none means keywords alone"),
		rare(valueFlag(groupModels, "rerank-model", "rerank_model", "the in-process reranker's `NAME` or folder, or none")),
		rare(valueFlag(groupModels, "checker-model", "checker_model", "the in-process checker's `NAME` or folder, or none; unused without a reader")),
		rare(valueFlag(groupModels, "reader-model", "reader_model", "the in-process span reader's `NAME` or folder, or none")),
		precisionFlag,
		rare(listFlag(groupModels, "role-model", "roles.ROLE.model", "one role's model, as `ROLE=NAME`; NAME may be local. The roles are extract, entities, assess, refine, reason, answer and embed")),
		rare(listFlag(groupModels, "role-provider", "roles.ROLE.provider", "one role's provider, as `ROLE=NAME`")),
		rare(listFlag(groupModels, "role-base-url", "roles.ROLE.base_url", "one role's own server, as `ROLE=URL`; it is sent no key but the role's own")),
		rare(listFlag(groupModels, "role-key-env", "roles.ROLE.api_key_env", "the variable that holds one role's key, as `ROLE=VARIABLE`")),
		valueFlag(groupModels, "prompts", "prompts", "a `FOLDER` of templates that replace built-in ones; iris prompts writes those out"),
		listFlag(groupModels, "temperature", "temperature", "the temperature `X` of every chat role; this and the next four also take ROLE=VALUE, for one role (default: 0)"),
		listFlag(groupModels, "seed", "seed", "the seed `N`; each further repeat adds 1"),
		listFlag(groupModels, "reasoning-effort", "reasoning_effort", "a `LEVEL` among "+strings.Join(model.Efforts, ", ")+" (default: the least that the model takes)"),
		rare(listFlag(groupModels, "max-tokens", "max_tokens", "a reply takes at most `N` tokens, hidden reasoning included")),
		rare(listFlag(groupModels, "extra-body", "extra_body", "a `JSON` object to merge into each request")),
	})
	callFlags = options{
		valueFlag(groupCalls, "max-cost", "max_cost", "stop once this command has spent `DOLLARS`"),
		rare(valueFlag(groupCalls, "prices", "prices", "a `FILE` of prices that add to the built-in ones")),
		rare(valueFlag(groupCalls, "rate-limit", "rate_limit", "send each server at most `N` requests a minute")),
		rare(valueFlag(groupCalls, "timeout", "timeout", "give up on a request after `SECONDS`, and try it again")),
		rare(valueFlag(groupCalls, "retries", "retries", "try a failed request `N` more times; 12 rides out about two minutes, and -1 is never (default: "+strconv.Itoa(model.DefaultRetries)+")")),
		switchFlag(groupCalls, "offline", "offline", "use no network: replay cached replies, with no key"),
		switchFlag(groupCalls, "no-cache", "no_cache", "neither read nor write cached replies; the work still resumes"),
	}
	// answerFlags are the part of the method that iris ask has too.
	answerFlags = options{
		valueFlag(groupMethod, "max-iterations", "iris.max_iterations", "search at most `N` times (default: 3)"),
		valueFlag(groupMethod, "top-k", "iris.top_k", "the first round finds `N` hits"),
		rare(valueFlag(groupMethod, "context-tokens", "iris.context_tokens", "show a chat model at most `N` tokens of evidence; 0 shows all")),
		valueFlag(groupMethod, "abstain-threshold", "iris.abstain_threshold", "abstain below this `CHANCE` that an answer exists, or is right, from 0 to 1; higher refuses more"),
		switchFlag(groupMethod, "answer-partial", "iris.answer_partial", "answer on a final PARTIAL verdict instead of abstaining"),
		onFlag(groupMethod, "approximate", "iris.approximate", "give answers marked approximate; off abstains instead"),
	}
	workFlags = options{
		valueFlag(groupWork, "concurrency", "concurrency", "work on `N` questions or batches at once (default: "+strconv.Itoa(catalog.DefaultConcurrency)+", or 1 for Ollama)"),
		valueFlag(groupWork, "shard", "shard", "do part `I/N` of the conversations, I from 0; auto reads Slurm's or Kubernetes' job index"),
		valueFlag(groupWork, "config", "", "read settings from a YAML `FILE`"),
		listFlag(groupWork, "set", "", "any setting, as `KEY=VALUE`; iris settings lists them"),
	}
)

// dataFlags and the flags below name what a program may register, so they are made when they are needed.
func dataFlags() options {
	return options{
		switchFlag(groupQuestions, "sample", "sample", "use the small conversation that is built into the program"),
		valueFlag(groupQuestions, "data,locomo-path", "data", "the benchmark's `PATH`, or a name: "+strings.Join(catalog.DownloadNames(), ", ")+" (default: locomo)"),
		valueFlag(groupQuestions, "indices", "indices", "sample `IDS` with commas, such as conv-26,conv-30, or LongMemEval's question ids (default: all)"),
		rare(valueFlag(groupQuestions, "every", "every", "only the first of each `N` samples, for a subset that is spread over the file")),
		switchFlag("", python.IdleFlag, "", ""),
	}
}

func systemFlag(group string) option {
	return valueFlag(group, "system", "system", "the memory system's `NAME`: "+strings.Join(catalog.Systems(), ", ")+"; gold is the upper bound (default: evimem)", catalog.Systems()...)
}

func dryRunFlag(group string) option {
	return switchFlag(group, "dry-run", "", "estimate calls, tokens and cost, and stop; needs no key")
}

func runFlags() options {
	return slices.Concat(dataFlags(), questionFileFlags, databaseFlags, modelFlags, options{
		valueFlag(groupQuestions, "category", "category", "only this `CATEGORY`: 1 multi-hop, 2 temporal, 3 open-domain, 4 single-hop, 5 adversarial, or another benchmark's, such as knowledge-update"),
		rare(valueFlag(groupQuestions, "question-offset", "question_offset", "skip the first `N` of each sample's selected questions")),
		rare(valueFlag(groupQuestions, "questions-per-case", "questions_per_case", "then ask at most `N` of them")),

		systemFlag(groupMethod),
		valueFlag(groupMethod, "strategy", "strategy", "`NAME` is iris, the loop, or once, one search (default: iris for evimem, else once)", catalog.Strategies...),
		valueFlag(groupMethod, "preset", "preset", "`NAME` is default (our best), paper (as published) or reference (the Python code without its faults)", catalog.Presets...),
	}, answerFlags, options{
		switchFlag(groupMethod, "no-answer", "iris.no_answer", "stop after retrieval"),

		switchFlag(groupAblations, "single-pass", "iris.single_pass", "search once and answer, with no verdict"),
		onFlag(groupAblations, "tiers", "iris.tiers", "off makes the verdict a yes or a no"),
		onFlag(groupAblations, "temporal-rules", "iris.temporal_rules", "off treats questions about time like any other"),
		onFlag(groupAblations, "temporal-inference", "iris.temporal_inference", "off accepts only stated dates"),
		onFlag(groupAblations, "entity-tracking", "iris.entity_tracking", "check the evidence for everyone whom the question names"),
		onFlag(groupAblations, "dual-retrieval", "iris.dual_retrieval", "the anchor path: search for the question beside each new query"),
		onFlag(groupAblations, "diagnosis", "iris.diagnosis", "off re-queries without regard to what is missing"),
		onFlag(groupAblations, "edges", "search.edges", "follow the links from a hit to its neighbours"),
		valueFlag(groupAblations, "search", "search.method", "`METHOD` is hybrid, tuples (cosine, as in the paper) or raw-bm25", lacemem.MethodHybrid, lacemem.MethodTuples, lacemem.MethodRawBM25),

		dryRunFlag(groupCalls),
	}, callFlags, options{
		valueFlag(groupWork, "output-dir", "output_dir", "write results in `FOLDER` (default: "+catalog.DefaultOutputDir+")"),
		valueFlag(groupWork, "label", "label", "the run's `NAME` in tables; a new one starts a new run, as after a change to an outside system"),
		rare(valueFlag(groupWork, "repeats", "repeats", "ask the chat models afresh `N` times, to show how much a score varies")),
	}, workFlags)
}
