package remo

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

var noon = time.Date(2024, 3, 6, 12, 0, 0, 0, time.UTC)

func options(chat model.Chat) Options {
	opts := Options{Config: Default(), Writer: model.Caller{Chat: chat}}
	opts.Embedder = modeltest.NewEmbedder("words", 256)
	return opts
}

// parrot summarises by repeating the material.
func parrot() *modeltest.Chat { return modeltest.NewChat(repeat) }

func repeat(r model.Request) (string, error) {
	return strings.NewReplacer("<material>", "", "</material>", "", "<summary>", "", "</summary>", "").Replace(r.User), nil
}

func open(t *testing.T, path string, opts Options, turns ...memory.Turn) *Store {
	t.Helper()
	s, err := Open(t.Context(), path, opts)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	if len(turns) > 0 {
		must(t, s.Add(t.Context(), turns))
	}
	return s
}

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// talk returns turns first to last, less one. Each run of six is a session with a subject of its own.
func talk(first, last int) (turns []memory.Turn) {
	for i := first; i < last; i++ {
		turns = append(turns, memory.Turn{
			ID: fmt.Sprint(i), Session: fmt.Sprint(i / 6), Speaker: "Ida", At: noon,
			Text: fmt.Sprintf("Subject%[1]d theme%[1]d topic%[1]d detail%d.", i/6, i),
		})
	}
	return turns
}

// faultOf checks that every node has one parent, and that no node or top is too large.
func faultOf(s *Store) string {
	t, size := s.tree.Load(), s.opts.Config.ClusterSize
	if len(t.missing()) > 0 || len(t.levels) < minLevels || len(t.level(t.top())) > size {
		return fmt.Sprintf("%d pairs missing, %d levels, %d at the top", len(t.missing()), len(t.levels), len(t.level(t.top())))
	}
	for height := lowest; height <= t.top(); height++ {
		var children []int
		for _, n := range t.level(height) {
			if len(n.Children) == 0 || len(n.Children) > 2*size || n.Text == "" {
				return fmt.Sprintf("%s has %d children and the text %q", n.name(), len(n.Children), n.Text)
			}
			if t.Extractive && !slices.Equal(n.vector, mean(vectorsOf(t.children(n)))) {
				return n.name() + " has a stale vector"
			}
			children = append(children, n.Children...)
		}
		if slices.Sort(children); !slices.Equal(children, lo.Range(len(t.level(height-1)))) {
			return fmt.Sprintf("the children of L%d are %v", height+2, children)
		}
	}
	return ""
}

func TestConformance(t *testing.T) {
	for name, change := range map[string]func(*Options){
		"extracts":    func(*Options) {},
		"chat":        func(o *Options) { o.Writer.Chat = parrot() },
		"whole pairs": func(o *Options) { o.Config.EmbedPairs = true },
		"no embedder": func(o *Options) { o.Embedder = nil },
	} {
		t.Run(name, func(t *testing.T) {
			memorytest.Run(t, func(t *testing.T, path string, embedder model.Embedder) (memory.Store, error) {
				opts := Options{Config: Default()}
				opts.Embedder, opts.Concurrency = embedder, 3
				change(&opts)
				return Open(t.Context(), path, opts)
			})
		})
	}
}

func TestAnyMixOfChangesLeavesASoundTree(t *testing.T) {
	for seed := range 12 {
		steps := rapid.SliceOfN(rapid.IntRange(0, 25), 3, 8).Example(seed)
		opts, path := options(nil), filepath.Join(t.TempDir(), "tree")
		opts.Config.ClusterSize = 2 + seed%3
		s, count := open(t, path, opts), 0
		for _, step := range steps {
			must(t, s.Save(t.Context(), talk(count, count+step+1)))
			if count += step + 1; step%5 == 4 {
				must(t, s.Rebuild(t.Context()))
			} else {
				must(t, s.Maintain(t.Context()))
			}
			if fault := faultOf(s) + faultOf(open(t, path, opts)); fault != "" {
				t.Fatalf("steps %v, at %d turns: %s", steps, count, fault)
			}
		}
	}
}

func TestMaintainAttachesAboveTheThreshold(t *testing.T) {
	for threshold, want := range map[float64]int{0: 3, 0.01: 2, 1: 7} {
		opts := options(nil)
		opts.Config.AttachCosine = threshold
		s := open(t, "", opts, talk(0, 12)...)
		must(t, s.Save(t.Context(), talk(12, 18)))
		must(t, s.Maintain(t.Context()))
		if got := len(s.tree.Load().level(lowest)); got != want {
			t.Errorf("attach_cosine %v: %d summaries, want %d", threshold, got, want)
		}
	}
}

func TestAddChoosesTheCheaperWay(t *testing.T) {
	chat := parrot()
	s := open(t, "", options(chat), talk(0, 119)...)
	built := len(chat.Requests())
	must(t, s.Add(t.Context(), talk(119, 120)))
	added := chat.Requests()[built:]
	if built > 119/3 || len(added) > len(s.tree.Load().levels) {
		t.Errorf("%d calls to build, %d to add a turn", built, len(added))
	}
	if user := added[0].User; !strings.Contains(user, "<summary>") || !strings.Contains(user, "detail119.\n</material>") {
		t.Errorf("the old summary and the new pair are not in:\n%s", user)
	}
}

func TestABuildEmbedsEachMessageOnce(t *testing.T) {
	opts := options(nil)
	long := strings.Repeat("word ", 300) + "end"
	open(t, "", opts, append(talk(0, 30), memory.Turn{ID: "u", Speaker: "user", Text: long}, memory.Turn{ID: "a", Speaker: "assistant", Text: long})...)
	texts := opts.Embedder.(*modeltest.Embedder).Texts()
	if len(texts) != 33 || !strings.HasSuffix(texts[1], "end") || len(strings.Fields(texts[2])) != 51 {
		t.Errorf("embedded %d texts: %q", len(texts), texts[:3])
	}
}

func TestAnExtractHasFiveDistinctSentencesInOrder(t *testing.T) {
	s := open(t, "", options(nil), memorytest.Conversation()[8:14]...)
	n := s.tree.Load().level(lowest)[0]
	if len(n.Quotes) != extractSentences || !slices.IsSorted(quoted(n.Quotes)) || strings.Count(n.Text, "(Saturday 6 April 2024): ") != 5 {
		t.Errorf("the extract is:\n%s", n.Text)
	}
}

func TestOtherSettingsAreRefusedButNotAnotherBeam(t *testing.T) {
	path, opts := filepath.Join(t.TempDir(), "tree"), options(nil)
	open(t, path, opts, talk(0, 6)...)
	opts.Config.Beam = 1
	open(t, path, opts)
	opts.Config.ClusterSize = 9
	for _, other := range []Options{opts, options(parrot())} {
		if _, err := Open(t.Context(), path, other); err == nil {
			t.Errorf("opened with %+v", other)
		}
	}
}

func FuzzPieces(f *testing.F) {
	f.Add(strings.Repeat("北京で猫", 40))
	f.Add(strings.Repeat("a long day\n", 30) + strings.Repeat("\xbf", 99))
	f.Fuzz(func(t *testing.T, text string) {
		parts := pieces(text, 40)
		for _, part := range parts {
			if len(part) > 40 || strings.TrimSpace(part) == "" || utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Errorf("a piece is %q", part)
			}
		}
		if squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }; squeeze(strings.Join(parts, "")) != squeeze(text) {
			t.Errorf("%q became %q", text, parts)
		}
	})
}

func BenchmarkRebuild(b *testing.B) {
	for _, turns := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(turns), func(b *testing.B) {
			s, err := Open(b.Context(), "", options(nil))
			must(b, err)
			must(b, s.Save(b.Context(), talk(0, turns)))
			for b.Loop() {
				must(b, s.Rebuild(b.Context()))
			}
		})
	}
}

// The root package's tests search and export the same file.
func TestFormat1RecordsAreReadWhole(t *testing.T) {
	path := testenv.Format1(t, "remo.db")
	testenv.KeepsRecords[node](t, path, nodeKind, 35)
	testenv.KeepsRecords[style](t, path, styleKind, 1)
}
