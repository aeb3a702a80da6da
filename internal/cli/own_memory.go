package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/lacemem"
)

// ownOptions are the flags of a command on one memory of the user's own.
func ownOptions() options {
	return slices.Concat(options{
		ownFileFlag(),
		valueFlag(groupMemory, "user", "", "the speaker `NAME` whom \"I\" stands for; iris add remembers it (default: the only person, or one called user)"),
	}, ownModelOptions())
}

func ownFileFlag() option {
	return valueFlag(groupMemory, "db", "db", "the memory's `FILE` (default: IRIS_DB)")
}

// ownModelOptions are the flags that choose the models of such memories.
func ownModelOptions() options {
	return slices.Concat(modelFlags(), callFlags(),
		slices.DeleteFunc(workFlags(), func(o option) bool { return o.Names()[0] == "shard" }))
}

// withOwnSession keeps a person's text out of the cache on disk, and says first where it is sent.
func withOwnSession(c *cli.Context, plan *catalog.Plan, work func(*session) error) error {
	quiet := *plan
	quiet.NoCache, quiet.Why = true, ""
	return withSession(c, []*catalog.Plan{&quiet}, func(s *session) error {
		if notice := oneLine(plan.Notice()); len(plan.HostedModels()) > 0 {
			s.progress.Printf("%s", notice)
		} else {
			s.progress.Preface(notice)
		}
		return work(s)
	})
}

// withOpener gives a command an opener of many memories, which share their models.
func withOpener(c *cli.Context, o options, use catalog.Use, work func(*session, catalog.Opener) error) error {
	plan, err := o.plan(c)
	if err != nil {
		return err
	}
	return withOwnSession(c, plan.ForUse(use), func(s *session) error {
		open, err := s.models.Opener(s.ctx, plan, use)
		if err != nil {
			return err
		}
		return work(s, open)
	})
}

// withMemory gives a command the memory that --db names, with the models that
// built it. Only a command that adds makes a missing file and remembers --user.
func withMemory(c *cli.Context, o options, use catalog.Use, work func(*session, *evimem.Memory) error) error {
	plan, err := o.plan(c)
	if err != nil {
		return err
	}
	mustExist := use&catalog.Adding == 0
	if err := checkMemoryFile(plan.DB, mustExist); err != nil {
		return err
	}
	if plan, err = plan.ForMemory(c.Context, plan.DB, use); err != nil {
		return err
	}
	return withOwnSession(c, plan, func(s *session) error {
		opts := evimem.Options{MustExist: mustExist}
		opts.Progress = func(stage lacemem.Stage, done, total int) { s.progress.Step(string(stage), done, total) }
		if !mustExist {
			opts.User = c.String("user")
		}
		m, err := s.models.OpenMemory(s.ctx, plan, plan.DB, opts, use)
		if err != nil {
			return err
		}
		if use&(catalog.Asking|catalog.Searching) != 0 {
			err = s.warnIfUnfinished(m)
		}
		if err == nil {
			err = work(s, m)
		}
		return errors.Join(err, m.Close())
	})
}

func (s *session) warnIfUnfinished(m *evimem.Memory) error {
	unextracted, unembedded, err := m.Store().Unfinished(s.ctx)
	if unextracted || unembedded && s.models.Embeds(s.plan) {
		s.warn("some turns are not fully indexed, so they may be missed: an iris add is still running, or has to be run again")
	}
	return err
}

func checkMemoryFile(path string, mustExist bool) error {
	if path == "" {
		return usagef("name the memory's file with --db, as in: --db memory.db")
	}
	if _, err := os.Stat(path); mustExist && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist: iris add --db %[1]s FILE makes it", path)
	}
	return nil
}
