package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
)

// An option is a flag and the setting that it stands for, if any.
type option struct {
	cli.Flag
	key     string
	perRole bool // the value is ROLE=VALUE, and key lies under roles.ROLE
}

type options []option

// valueFlag declares a flag that takes a value. Its names are joined by commas.
func valueFlag(group, names, key, usage string) option {
	all := strings.Split(names, ",")
	return option{Flag: &cli.StringFlag{Category: group, Name: all[0], Aliases: all[1:], Usage: usage}, key: key}
}

func switchFlag(group, name, key, usage string) option {
	return option{Flag: &cli.BoolFlag{Category: group, Name: name, Usage: usage}, key: key}
}

// onFlag declares a switch that has a --no- form.
func onFlag(group, name, key, usage string) option {
	return option{Flag: &cli.BoolFlag{Category: group, Name: name, Usage: usage, Value: true}, key: key}
}

func roleFlag(name, key, usage string) option {
	return option{Flag: &cli.StringSliceFlag{Category: groupModels, Name: name, Usage: usage}, key: key, perRole: true}
}

func (o options) flags() []cli.Flag {
	flags := make([]cli.Flag, len(o))
	for i, option := range o {
		flags[i] = option.Flag
	}
	return flags
}

// read gathers the settings, later ones winning: the settings file, the
// environment, named flags, and --set.
func (o options) read(c *cli.Context, path string) (catalog.File, error) {
	var file catalog.File
	if path = cmp.Or(path, os.Getenv("IRIS_CONFIG")); path != "" {
		var err error
		if file, err = catalog.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
			return file, usagef("the settings file %s does not exist", path)
		} else if err != nil {
			return file, asUsage(err)
		}
	}
	fromFlags, err := o.fromFlags(c)
	file.Assignments = slices.Concat(file.Assignments, o.fromEnvironment(), fromFlags)
	return file, asUsage(err)
}

// fromEnvironment reads IRIS_TOP_K for --top-k, and so on.
func (o options) fromEnvironment() []catalog.Assignment {
	var list []catalog.Assignment
	for _, option := range o {
		variable := "IRIS_" + strings.ToUpper(strings.ReplaceAll(option.Names()[0], "-", "_"))
		if value := os.Getenv(variable); value != "" && option.key != "" && !option.perRole {
			list = append(list, catalog.Assignment{Key: option.key, Value: value, From: variable})
		}
	}
	return list
}

func (o options) fromFlags(c *cli.Context) ([]catalog.Assignment, error) {
	var list []catalog.Assignment
	// A flag that names the data overrules a file that names it the other way.
	if c.IsSet("sample") || c.IsSet("data") {
		list = append(list, catalog.Assignment{Key: "data"}, catalog.Assignment{Key: "sample", Value: "false"})
	}
	for _, option := range o {
		name := option.Names()[0]
		switch {
		case option.key == "" || !c.IsSet(name):
		case option.perRole:
			for _, text := range c.StringSlice(name) {
				a, err := catalog.ParseAssignment(text, "--"+name)
				if err != nil {
					return nil, err
				}
				a.Key = "roles." + a.Key + "." + option.key
				list = append(list, a)
			}
		case isSwitch(option.Flag):
			list = append(list, catalog.Assignment{Key: option.key, Value: strconv.FormatBool(c.Bool(name)), From: "--" + name})
		case option.key == "max_cost" && isZero(c.String(name)):
			// The setting's 0 means no limit, the opposite of what this flag would seem to say.
			return nil, errors.New("--max-cost must be above 0: to spend nothing, use --dry-run or --offline; for no limit, leave it out")
		default:
			list = append(list, catalog.Assignment{Key: option.key, Value: c.String(name), From: "--" + name})
		}
	}
	for _, text := range c.StringSlice("set") {
		a, err := catalog.ParseAssignment(text, "--set")
		if err != nil {
			return nil, err
		}
		list = append(list, a)
	}
	return list, nil
}

func isZero(number string) bool {
	x, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return err == nil && x == 0
}

// settings reads the settings of a command that has one configuration.
func (o options) settings(c *cli.Context) (catalog.Settings, error) {
	file, err := o.read(c, c.String("config"))
	if err != nil {
		return catalog.Settings{}, err
	}
	s, err := catalog.NewSettings(file.Assignments)
	return s, asUsage(err)
}

func (o options) plan(c *cli.Context) (*catalog.Plan, error) {
	s, err := o.settings(c)
	if err != nil {
		return nil, err
	}
	plan, err := newPlan(c, s)
	return plan, asUsage(err)
}

func newPlan(c *cli.Context, s catalog.Settings) (*catalog.Plan, error) {
	s.DryRun = c.Bool("dry-run")
	return catalog.NewPlan(s, c.String("api-key"), os.Getenv)
}
