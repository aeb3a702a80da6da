package bert

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/evimem-go/evimem/model/bert/internal/token"
	"github.com/evimem-go/evimem/model/bert/internal/transformer"
)

const (
	// minTokens leaves room for the special tokens of a pair and some text.
	minTokens = 8
	// chunkTexts bounds how many texts of a call are held as tokens at once.
	chunkTexts = 1024
)

// An encoder is what the three kinds of model share: checked files, loaded on first use.
type encoder struct {
	name      string
	folder    folder
	width     int
	maxTokens int
	load      func() (loaded, error)
}

func open(ctx context.Context, nameOrFolder string, head transformer.Head, opts Options) (_ *encoder, err error) {
	defer func() { err = about(nameOrFolder, err) }()
	precision := cmp.Or(opts.Precision, Int16)
	if precision != Int16 && precision != Float32 {
		return nil, fmt.Errorf("unknown precision %q: use %s or %s", precision, Int16, Float32)
	}
	f, err := locate(ctx, nameOrFolder, opts)
	if err != nil {
		return nil, err
	}
	checkpoint, err := f.checkpoint(head)
	if err != nil {
		return nil, err
	}
	name := nameOrFolder
	if f.manifest == nil {
		if name, err = f.name(); err != nil {
			return nil, err
		}
	}
	return &encoder{
		name:      name + "@" + string(precision),
		folder:    f,
		width:     checkpoint.Config.Width,
		maxTokens: checkpoint.Config.MaxTokens(),
		load: sync.OnceValues(func() (loaded, error) {
			l, err := f.load(checkpoint, precision)
			return l, about(nameOrFolder, err)
		}),
	}, nil
}

// about says which model an error concerns.
func about(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("model %q: %w", name, err)
}

// An input is a sequence with the text's own tokens, which start at IDs[at].
type input struct {
	transformer.Sequence
	tokens []token.Token
	at     int
}

// run prepares n inputs and calls use, concurrently, with the wanted vectors of each.
func (e *encoder) run(ctx context.Context, n int, prepare func(l loaded, i int) input, use func(l loaded, i int, in input, vectors []float32)) error {
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	l, err := e.load()
	if err != nil {
		return err
	}
	for first := 0; first < n; first += chunkTexts {
		inputs := make([]input, min(chunkTexts, n-first))
		sequences := make([]transformer.Sequence, len(inputs))
		for i := range inputs {
			inputs[i] = prepare(l, first+i)
			sequences[i] = inputs[i].Sequence
		}
		err := l.Run(ctx, sequences, func(i int, vectors []float32) { use(l, first+i, inputs[i], vectors) })
		if err := cmp.Or(l.unchanged(), err); err != nil {
			return err
		}
	}
	return nil
}

// single makes the input for one text, cut to fit.
func (l loaded) single(text string, maxTokens int) input {
	tokens := l.Encode(text, maxTokens-2)
	return input{Sequence: transformer.Sequence{IDs: l.appendText([]int32{l.First}, tokens)}, tokens: tokens, at: 1}
}

// pair makes the input for a query and a passage. If they do not fit, the longer is cut first.
func (l loaded) pair(query, passage string, maxTokens int) input {
	room := maxTokens - 3
	if l.DoubleSeparator {
		room--
	}
	first, second := l.Encode(query, room), l.Encode(passage, room)
	first = first[:min(len(first), max(room/2, room-len(second)))]
	second = second[:min(len(second), room-len(first))]

	ids := l.appendText([]int32{l.First}, first)
	if l.DoubleSeparator {
		ids = append(ids, l.Separator)
	}
	at := len(ids)
	return input{Sequence: transformer.Sequence{IDs: l.appendText(ids, second), Second: at}, tokens: second, at: at}
}

func (l loaded) appendText(ids []int32, tokens []token.Token) []int32 {
	ids = slices.Grow(ids, len(tokens)+1)
	for _, t := range tokens {
		ids = append(ids, t.ID)
	}
	return append(ids, l.Separator)
}
