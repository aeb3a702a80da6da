package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/input"
)

// The kinds of text that a command can be working on.
const (
	privateText   = true
	benchmarkText = false
)

// sources are all that a command's settings come from.
type sources struct {
	catalog.File
	env      catalog.Environment
	warnings []string
}

// readSources gathers the settings, later ones winning: the settings file, the
// environment, named flags, and --set. Settings that name the user's own
// questions make any text their own.
func readSources(c *cli.Context, o options, path string, private bool) (s sources, err error) {
	s.env = catalog.Environment{Lookup: os.LookupEnv, APIKey: strings.TrimSpace(c.String("api-key"))}
	named := path != ""
	if path = cmp.Or(path, os.Getenv("IRIS_CONFIG")); path != "" {
		if s.File, err = catalog.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
			return s, usagef("the settings file %s does not exist", path)
		} else if err != nil {
			return s, asUsage(err)
		}
	}
	if s.env.Typed, err = fromFlags(c, o); err != nil {
		return s, asUsage(err)
	}
	all := func() []catalog.Assignment {
		return slices.Concat(s.Assignments, fromEnvironment(o, s.env), s.env.Typed)
	}
	s.env.Private = private || catalog.Assigned(all()).File != ""
	err = s.loadEnvFile(c.String("env-file"))
	s.env.FileNamesServer = named && (catalog.NamesServer(s.Assignments) || len(s.Grid)+len(s.Runs) > 0)
	if c.String("env-file") != "" {
		alone := catalog.Environment{Lookup: func(string) (string, bool) { return "", false }, File: s.env.File}
		s.env.FileNamesServer = s.env.FileNamesServer || alone.Get("OPENAI_BASE_URL") != "" || catalog.NamesServer(fromEnvironment(o, alone))
	}
	s.Assignments = all()
	return s, asUsage(err)
}

// fromEnvironment reads IRIS_TOP_K for --top-k, and so on.
func fromEnvironment(o options, env catalog.Environment) []catalog.Assignment {
	var list []catalog.Assignment
	for _, f := range o {
		key, variable := optionOf(f).key, variableOf(f.Names()[0])
		if value := env.Get(variable); value != "" && key != "" && !strings.Contains(key, "ROLE") {
			list = append(list, catalog.Assignment{Key: key, Value: value, From: variable})
		}
	}
	return list
}

func variableOf(flag string) string {
	return "IRIS_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

var forOneRole = regexp.MustCompile(`(?s)^\s*(\w+)\s*=(.*)`)

func fromFlags(c *cli.Context, o options) ([]catalog.Assignment, error) {
	var list []catalog.Assignment
	// A flag that names the data overrules a file that names it the other way.
	if c.IsSet("sample") || c.IsSet("data") {
		list = append(list, catalog.Assignment{Key: "data"}, catalog.Assignment{Key: "sample", Value: "false"})
	}
	for _, f := range o {
		switch option, name := optionOf(f), f.Names()[0]; {
		case option.key == "" || !c.IsSet(name):
		case len(c.StringSlice(name)) > 0:
			for _, value := range c.StringSlice(name) {
				key, needsRole := strings.CutPrefix(option.key, "roles.ROLE.")
				if m := forOneRole.FindStringSubmatch(value); m != nil {
					key, value = "roles."+m[1]+"."+key, m[2]
				} else if needsRole {
					return nil, fmt.Errorf("--%s takes NAME=VALUE, not %q", name, value)
				}
				list = append(list, catalog.Assignment{Key: key, Value: value, From: "--" + name})
			}
		case option.key == "max_cost" && isZero(c.String(name)):
			// The setting's 0 means no limit, the opposite of what this flag would seem to say.
			return nil, errors.New("--max-cost must be above 0: to spend nothing, use --dry-run or --offline; for no limit, leave it out")
		default:
			list = append(list, catalog.Assignment{Key: option.key, Value: c.String(name), From: "--" + name})
		}
	}
	set, err := assignments(c, "set")
	return append(list, set...), err
}

// assignments reads each NAME=VALUE that a flag was given.
func assignments(c *cli.Context, flag string) (list []catalog.Assignment, err error) {
	for _, text := range c.StringSlice(flag) {
		key, value, ok := strings.Cut(text, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return nil, fmt.Errorf("--%s takes NAME=VALUE, not %q", flag, text)
		}
		list = append(list, catalog.Assignment{Key: key, Value: value, From: "--" + flag})
	}
	return list, nil
}

func isZero(number string) bool {
	x, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return err == nil && x == 0
}

// settingsOf reads the settings of a command that has one configuration.
func settingsOf(c *cli.Context, private bool) (catalog.Settings, error) {
	from, err := readSources(c, flagsOf(c), c.String("config"), private)
	if err != nil {
		return catalog.Settings{}, err
	}
	return from.settings(c)
}

// planOf is [settingsOf] with the models decided.
func planOf(c *cli.Context, private bool) (*catalog.Plan, error) {
	from, err := readSources(c, flagsOf(c), c.String("config"), private)
	if err != nil {
		return nil, err
	}
	return from.plan(c)
}

func (s sources) settings(c *cli.Context, changes ...catalog.Assignment) (catalog.Settings, error) {
	settings, err := catalog.NewSettings(slices.Concat(s.Assignments, changes))
	if settings.DryRun = c.Bool("dry-run"); c.String("provider") == catalog.Local {
		settings.Provider = catalog.Local // not even --set or a sweep's row undoes it
	}
	return settings, asUsage(err)
}

func (s sources) plan(c *cli.Context, changes ...catalog.Assignment) (*catalog.Plan, error) {
	settings, err := s.settings(c, changes...)
	if err != nil {
		return nil, err
	}
	for _, a := range changes {
		if strings.HasPrefix(a.From, "--") {
			s.env.Typed = append(slices.Clip(s.env.Typed), a)
		}
	}
	plan, err := catalog.NewPlan(settings, s.env)
	if err != nil {
		return nil, asUsage(err)
	}
	plan.Warnings = append(plan.Warnings, s.warnings...)
	return plan, nil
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
func (s *sources) loadEnvFile(named string) (err error) {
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

// secretFlags are the flags whose values no message may repeat.
var secretFlags = []string{"api-key", "token"}

var (
	secretVariable = regexp.MustCompile(`(KEY|TOKEN|SECRET|PASSWORD)$`)
	// keyLike is for a key that was typed in the wrong place, whose value is known from nowhere else.
	keyLike = regexp.MustCompile(`(\b|key|token)(?:sk-|AIza|AQ\.|gsk_|xai-|hf_)[\w-]{16,}`)
)

// shortestSecret keeps a stand-in such as "none" from being hidden in every sentence.
const shortestSecret = 8

// A maskedError is an error whose text has lost its keys.
type maskedError struct {
	error
	text string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.error }

// withoutKeys hides the secrets of the environment and of the arguments, which
// [normalize] has written. Errors end up in logs.
func withoutKeys(err error, args ...string) error {
	if err == nil {
		return nil
	}
	var secrets []string
	for _, pair := range append(os.Environ(), args...) {
		name, value, _ := strings.Cut(pair, "=")
		isSecret := secretVariable.MatchString(name) || slices.Contains(secretFlags, strings.TrimPrefix(name, "--"))
		if value = strings.TrimSpace(value); isSecret && len(value) >= shortestSecret {
			secrets = append(secrets, value)
		}
	}
	text := err.Error()
	// The longest go first, as one may begin with another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return maskedError{err, keyLike.ReplaceAllString(text, "$1[hidden]")}
}

// couldBeSecret reports whether the first of the arguments is one word and no flag.
func couldBeSecret(args []string) bool {
	return len(args) > 0 && !strings.HasPrefix(args[0], "-") && len(strings.Fields(args[0])) == 1
}
