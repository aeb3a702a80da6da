package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/model"
)

// A session is what the steps of a command hand on to one another.
type session struct {
	*cli.Context // the flags and arguments as parsed
	declared     options
	ctx          context.Context // meters the command's calls, once it has started
	stdout       io.Writer
	progress     *run.Progress

	// From readSources.
	file     catalog.File // with the assignments of every source
	env      catalog.Environment
	warnings []string

	// From start.
	use           catalog.Use
	plan          *catalog.Plan // the first of the work's, whose data and execution all share
	work          catalog.Work
	models        *catalog.Models
	meter         *model.Meter
	estimate      *catalog.Estimate // of a dry run
	spendingShown bool

	// Of a command on the user's own memory.
	memory   *evimem.Memory
	question evimem.Question
	inputs   []catalog.Input

	scoring
}

// The kinds of text that a command can be working on.
const (
	privateText   = true
	benchmarkText = false
)

// begin is the step that reads the settings of a command with one configuration, and starts it.
func begin(private bool, use catalog.Use) step {
	return func(s *session) error {
		s.use = use
		if err := s.readSources(s.declared, private); err != nil {
			return err
		}
		if use == catalog.ToList { // no model is needed, so none can be at fault
			settings, err := s.settings()
			return s.start(err, &catalog.Plan{Settings: settings})
		}
		plan, err := s.newPlan()
		return s.start(err, plan)
	}
}

// start readies the models of the plans, unless the planning failed.
func (s *session) start(planning error, plans ...*catalog.Plan) error {
	if planning != nil {
		return asUsage(planning)
	}
	s.plan, s.work = plans[0], catalog.Work{Plans: plans, Baseline: s.String("baseline"), Rebuild: s.Bool("rebuild"), NoEmbed: s.Bool("no-embed")}
	s.meter, s.estimate = model.NewMeter(s.plan.Pricing), catalog.NewEstimate(s.plan.Pricing)
	s.models = catalog.NewModels(s.plan.Execution, s.meter, s.progress)
	if !s.plan.DryRun { // whose rehearsed calls the meter would take for real ones
		s.ctx = model.WithMeter(s.ctx, s.meter)
	}
	return nil
}

// errDryRun ends a command's steps once its calls have been counted.
var errDryRun = errors.New("this is a dry run")

// end releases what the steps opened, and says what they cost even if one failed.
func (s *session) end(err error) error {
	switch {
	case s.models == nil:
		return err
	case s.memory != nil:
		err = errors.Join(err, s.memory.Close())
	case errors.Is(err, errDryRun):
		err, s.unfinished = s.printEstimate(), nil
	case errors.As(err, new(score.SelectionError)):
		err = asUsage(err)
	}
	s.printSpending()
	return catalog.Advise(s.ctx, cmp.Or(s.unjudged, err, s.unfinished, s.models.Close()))
}

// readSources gathers the settings, later ones winning: the settings file, the
// environment, named flags, and --set. Settings that name the user's own
// questions make any text their own.
func (s *session) readSources(flags options, private bool) (err error) {
	s.file, s.env = catalog.File{}, catalog.Environment{Lookup: os.LookupEnv, APIKey: strings.TrimSpace(s.String("api-key"))}
	if path := cmp.Or(s.String("config"), os.Getenv("IRIS_CONFIG")); path != "" {
		if s.file, err = catalog.ReadFile(path); err != nil {
			return cmp.Or(refuse(errors.Is(err, fs.ErrNotExist), "the settings file %s does not exist", path), asUsage(err))
		}
	}
	if s.env.Typed, err = s.fromFlags(flags); err != nil {
		return err
	}
	all := func() []catalog.Assignment {
		return slices.Concat(s.file.Assignments, fromEnvironment(flags, s.env), s.env.Typed)
	}
	s.env.Private = private || catalog.Assigned(all()).File != ""
	err = s.loadEnvFile(s.String("env-file"))
	s.env.FileNamesServer = s.String("config") != "" && (catalog.NamesServer(s.file.Assignments) || len(s.file.Grid)+len(s.file.Runs) > 0)
	if s.String("env-file") != "" {
		alone := catalog.Environment{Lookup: func(string) (string, bool) { return "", false }, File: s.env.File}
		s.env.FileNamesServer = s.env.FileNamesServer || alone.Get("OPENAI_BASE_URL") != "" || catalog.NamesServer(fromEnvironment(flags, alone))
	}
	s.file.Assignments = all()
	return asUsage(err)
}

func fromEnvironment(flags options, env catalog.Environment) (list []catalog.Assignment) {
	for _, o := range flags {
		if value := env.Get(o.variable()); value != "" && o.key != "" && !strings.Contains(o.key, "ROLE") {
			list = append(list, catalog.Assignment{Key: o.key, Value: value, From: o.variable()})
		}
	}
	return list
}

var forOneRole = regexp.MustCompile(`(?s)^\s*(\w+)\s*=(.*)`)

func (s *session) fromFlags(flags options) (list []catalog.Assignment, _ error) {
	// The setting's 0 means no limit, the opposite of what this flag would seem to say.
	if limit, err := strconv.ParseFloat(strings.TrimSpace(s.String("max-cost")), 64); err == nil && limit == 0 {
		return nil, usagef("--max-cost must be above 0: to spend nothing, use --dry-run or --offline; for no limit, leave it out")
	}
	// A flag that names the data overrules a file that names it the other way.
	if s.IsSet("sample") || s.IsSet("data") {
		list = append(list, catalog.Assignment{Key: "data"}, catalog.Assignment{Key: "sample", Value: "false"})
	}
	for _, o := range flags {
		if o.key != "" && o.kind != isList && s.IsSet(o.name) {
			list = append(list, catalog.Assignment{Key: o.key, Value: s.String(o.name), From: "--" + o.name})
		} else if o.key != "" {
			for _, value := range s.StringSlice(o.name) {
				key, needsRole := strings.CutPrefix(o.key, "roles.ROLE.")
				if m := forOneRole.FindStringSubmatch(value); m != nil {
					key, value = "roles."+m[1]+"."+key, m[2]
				} else if needsRole {
					return nil, usagef("--%s takes NAME=VALUE, not %q", o.name, value)
				}
				list = append(list, catalog.Assignment{Key: key, Value: value, From: "--" + o.name})
			}
		}
	}
	set, err := s.assignments("set")
	return append(list, set...), err
}

// assignments reads each NAME=VALUE that a flag was given.
func (s *session) assignments(flag string) (list []catalog.Assignment, err error) {
	for _, text := range s.StringSlice(flag) {
		key, value, ok := strings.Cut(text, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return nil, usagef("--%s takes NAME=VALUE, not %q", flag, text)
		}
		list = append(list, catalog.Assignment{Key: key, Value: value, From: "--" + flag})
	}
	return list, nil
}

// settings returns what the sources say, with some changes.
func (s *session) settings(changes ...catalog.Assignment) (catalog.Settings, error) {
	settings, err := catalog.NewSettings(slices.Concat(s.file.Assignments, changes))
	if settings.DryRun = s.Bool("dry-run"); s.String("provider") == catalog.Local {
		settings.Provider = catalog.Local // not even --set or a sweep's row undoes it
	}
	return settings, err
}

// newPlan is [session.settings] with the models decided.
func (s *session) newPlan(changes ...catalog.Assignment) (*catalog.Plan, error) {
	settings, err := s.settings(changes...)
	if err != nil {
		return nil, err
	}
	env := s.env
	for _, a := range changes {
		if strings.HasPrefix(a.From, "--") {
			env.Typed = append(slices.Clip(env.Typed), a)
		}
	}
	plan, err := catalog.NewPlan(settings, env)
	if err == nil {
		plan.Warnings = append(plan.Warnings, s.warnings...)
	}
	return plan, err
}

const dotEnv = ".env"

// readEnvFile returns a file's variables, and leaves the process's alone.
func readEnvFile(path string) (map[string]string, error) {
	content, err := input.ReadFile(path)
	if err != nil {
		return nil, err
	}
	variables, err := godotenv.Unmarshal(input.Tidy(content))
	if _, nameless := variables[""]; err != nil || nameless {
		// The parser's message quotes the file, which holds keys.
		return nil, fmt.Errorf("%s cannot be read: each line must be NAME=value, with any quotes closed", path)
	}
	return variables, nil
}

// loadEnvFile reads the file that --env-file names, or else, for a benchmark's
// text, the .env of the working folder. That one may be another tool's or a stranger's.
func (s *session) loadEnvFile(named string) (err error) {
	if named != "" {
		s.env.File, err = readEnvFile(named)
	} else if info, statErr := os.Stat(dotEnv); !s.env.Private && statErr == nil && !info.IsDir() { // a folder is Python's
		if s.env.File, err = readEnvFile(dotEnv); err != nil {
			s.warnings, err = []string{err.Error() + "; none of it is used"}, nil
		}
	}
	// With these a file could choose which variable is sent, or whose text.
	for variable, flag := range map[string]string{"IRIS_CONFIG": "--config", "IRIS_QUESTIONS": "--questions"} {
		if s.env.OnlyInFile(variable) {
			return fmt.Errorf("a .env file may not set %s: take it out, and give %s", variable, flag)
		}
	}
	return errors.Join(err, export(s.env))
}

// export sets the few variables that other packages read for themselves. No
// other reaches the process, since a proxy's address would reroute every call.
func export(env catalog.Environment) (err error) {
	if env.OnlyInFile("HF_ENDPOINT") {
		err = os.Setenv("HF_TOKEN", env.File["HF_TOKEN"]) // the user's own is not for that address
	}
	for name, value := range env.File {
		if env.OnlyInFile(name) && (strings.HasPrefix(name, "HF_") || name == "IRIS_CACHE" || name == "IRIS_EXTERNAL_KEY") {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}
