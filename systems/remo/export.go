package remo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

// An entry is one file of the original's layout.
type entry struct {
	Content   text      `yaml:"content"`
	Speaker   *text     `yaml:"speaker,omitempty"`
	Timestamp *seconds  `yaml:"timestamp"` // null if undated
	Files     []string  `yaml:"files,omitempty"`
	Vector    []decimal `yaml:"vector,omitempty,flow"`
}

// The original reads YAML 1.1, in which 1e-05 is a string and many bare words are not.
type (
	text    string
	seconds float64
	decimal float32
)

func (t text) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: strings.ToValidUTF8(string(t), "\uFFFD")}, nil
}
func (s seconds) MarshalYAML() (any, error) { return number(float64(s), 64), nil }
func (d decimal) MarshalYAML() (any, error) { return number(float64(d), 32), nil }

func number(value float64, bits int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(value, 'f', -1, bits)}
}

func timestamp(at time.Time) *seconds {
	if at.IsZero() {
		return nil
	}
	return new(seconds(at.Unix()) + seconds(at.Nanosecond())/1e9)
}

// Export writes the store at path into dir as REMO's folders: L1_raw_logs,
// L2_message_pairs, L3_summaries and up, with one YAML file for each node. It
// needs no model, and refuses a dir that holds anything. It returns how many
// files it wrote.
func Export(ctx context.Context, path, dir string) (files int, err error) {
	if held, err := os.ReadDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	} else if len(held) > 0 {
		return 0, fmt.Errorf("%s is not empty: name a new folder", dir)
	}
	file, err := base.OpenAsBuilt(ctx, path, system)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	t, err := loadTree(ctx, file)
	if err != nil {
		return 0, err
	}
	defer func() {
		if err != nil { // half a tree would pass for a whole one
			written, _ := os.ReadDir(dir)
			for _, folder := range written {
				_ = os.RemoveAll(filepath.Join(dir, folder.Name()))
			}
		}
	}()
	write := func(name string, e entry) error {
		content, err := yaml.Marshal(e)
		if err = errors.Join(err, ctx.Err(), os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700)); err != nil {
			return err
		}
		files++
		return os.WriteFile(filepath.Join(dir, name), content, 0o600)
	}
	for i, turn := range t.turns {
		e := entry{Content: text(turn.Content()), Speaker: new(text(turn.Speaker)), Timestamp: timestamp(turn.At)}
		if err := write(fmt.Sprintf("L1_raw_logs/log_%06d.yaml", i+1), e); err != nil {
			return 0, err
		}
	}
	for _, n := range slices.Concat(t.levels...) {
		if err := write(n.fileName(), t.entryOf(n)); err != nil {
			return 0, err
		}
	}
	return files, nil
}

func (t *tree) entryOf(n *node) entry {
	e := entry{Content: text(n.Text), Timestamp: timestamp(n.Made)}
	if n.Height == pairs {
		last := t.turns[n.Turns[len(n.Turns)-1]]
		e = entry{Content: text(t.pairText(n, memory.Turn.Content)), Speaker: new(text(last.Speaker)), Timestamp: timestamp(last.At)}
	}
	e.Files = lo.Map(t.children(n), func(child *node, _ int) string { return filepath.Base(child.fileName()) })
	e.Vector = lo.Map(n.vector, func(x float32, _ int) decimal { return decimal(x) })
	return e
}

func (n *node) fileName() string {
	if n.Height == pairs {
		return fmt.Sprintf("L2_message_pairs/pair_%06d.yaml", n.index+1)
	}
	return fmt.Sprintf("L%d_summaries/summary_%06d.yaml", n.Height+2, n.index+1)
}
