// Package model declares what the memory systems need of language models, and
// holds the plumbing that all providers share.
//
// Every implementation is safe for concurrent use and stops when its context
// is cancelled.
package model

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/names"
)

// A Purpose tells an Embedder which side of a search a text is on.
type Purpose string

// Some embedders encode the two sides differently.
const (
	ForQuery   Purpose = "query"
	ForPassage Purpose = "passage"
)

// An Embedder turns texts into vectors.
type Embedder interface {
	// Name identifies the vector space: vectors are comparable only if it is equal.
	Name() string
	// Embed returns one vector of unit length per text, in order, or an error
	// and none. A blank text gets a nil vector. A text that is too long for the
	// model is cut. A vector does not depend on the other texts in the call.
	Embed(ctx context.Context, purpose Purpose, texts []string) ([][]float32, error)
}

// Prefixed ends the name of a served embedder whose texts are given a prefix
// for their purpose. Texts with an empty purpose get none.
const Prefixed = "@prefixed"

// MatchPrefixes returns the form of e whose vectors can be compared with those
// stored under the given name: without its prefixes, if they were made without.
func MatchPrefixes(e Embedder, stored string) Embedder {
	if e == nil || stored == "" || strings.HasSuffix(stored, Prefixed) || !strings.HasSuffix(e.Name(), Prefixed) {
		return e
	}
	return unprefixed{e}
}

// SameSpace reports whether the vectors of two embedders, given by name, can be
// compared. The arithmetic with which a local one runs makes no difference to that.
func SameSpace(a, b string) bool {
	return arithmetic.ReplaceAllString(a, "") == arithmetic.ReplaceAllString(b, "")
}

var arithmetic = regexp.MustCompile(`@(int8|int16|float32)$`)

type unprefixed struct{ Embedder }

func (u unprefixed) Name() string { return strings.TrimSuffix(u.Embedder.Name(), Prefixed) }

func (u unprefixed) Embed(ctx context.Context, _ Purpose, texts []string) ([][]float32, error) {
	return u.Embedder.Embed(ctx, "", texts)
}

// ByLanguage is an embedder for English, with another that a store may use in its
// place for a conversation in other languages. Vectors of the two never mix.
type ByLanguage struct {
	Embedder
	// Other opens the embedder called OtherName, which may take a download. It
	// returns nil if that cannot be had, and the English one is to do.
	Other     func(context.Context) (Embedder, error)
	OtherName string
}

// A Reranker reads a query and a passage together and scores their fit.
type Reranker interface {
	Name() string
	// Rerank returns one logit per passage, in order; higher is better. A score
	// does not depend on the other passages in the call.
	Rerank(ctx context.Context, query string, passages []string) ([]float32, error)
}

// A Reader finds the words of a passage that answer a question.
type Reader interface {
	Name() string
	// Read returns one Reading per passage, in order. A reading does not depend
	// on the other passages in the call.
	Read(ctx context.Context, question string, passages []string) ([]Reading, error)
}

// A Reading is what a Reader made of one passage.
type Reading struct {
	Spans    []Span  // the best candidates, best first; they may overlap
	NoAnswer float32 // the score of "the passage does not say", on the spans' scale
}

// A Span is passage[Start:End], in bytes, with the sum of its start and end logits.
type Span struct {
	Start, End int
	Score      float32
}

// A Checker is a small language model that weighs replies to a prompt, and writes none.
type Checker interface {
	Name() string
	// Weigh returns, for each reply, the natural logarithm of the chance of each of its tokens, and of its ending there.
	Weigh(ctx context.Context, prompt string, replies []string) ([][]float32, error)
}

// A Chat is a language model that answers requests. An implementation calls
// CheckBudget before it spends anything and Record afterwards.
type Chat interface {
	// Name is the model's name as its provider spells it.
	Name() string
	// Complete returns the model's reply. A reply that is empty or cut off is
	// not an error: it was paid for, and the caller decides whether to ask again.
	// A reply to a part of the prompt is never returned; see [TooLongError].
	Complete(ctx context.Context, req Request) (Reply, error)
}

// A Request is one question to a Chat.
type Request struct {
	Role         string // what the call is for, such as "assess"; it is metered under this name
	Prompt       string // the name of the prompt that was rendered
	System, User string
	Schema       json.RawMessage // the JSON Schema of the reply; nil asks for plain text
	MaxTokens    int             // room for the visible reply; 0 leaves it to the server
	Temperature  float64         // sent even when it is 0
	Sampling     Sampling        // overrules those two, and is never adapted

	// Accept, if set, says why a reply is of no use. Only accepted replies are cached.
	Accept func(Reply) error `json:"-"`
	// Original, if set, is the request that this one repeats after an unreadable
	// reply. The reply is cached under the original, where a later run will look.
	Original *Request `json:"-"`
	// Unread holds the replies to those earlier tries, which are a part of this one's cost.
	Unread []Reply `json:"-"`
}

// A Reply is what a Chat answered.
type Reply struct {
	Text    string
	CutOff  bool     // the model ran out of room
	Tokens  Tokens   // zero for a reply from the cache
	Adapted []string // how the request was changed to suit the server, such as "no temperature"
	Served  string   // what the server called the model, if it said
	// Time is how long the server took, without waits for a rate limit or a retry.
	Time time.Duration
}

// Tokens is the size of a call as it is billed.
type Tokens struct {
	Input       int `json:"input"`
	CachedInput int `json:"cached_input,omitempty"` // the part of Input that the provider's own cache served
	Output      int `json:"output"`                 // including hidden reasoning
}

// Plus adds two sizes.
func (t Tokens) Plus(more Tokens) Tokens {
	return Tokens{t.Input + more.Input, t.CachedInput + more.CachedInput, t.Output + more.Output}
}

// What an Endpoint's zero values stand for.
const (
	DefaultTimeout = 2 * time.Minute
	PatientTimeout = 20 * time.Minute // for a server on this machine, which may be slow and have a queue
	DefaultRetries = 7                // about six seconds of back-off; a busy server gets twice as many, over three minutes
)

// An Endpoint says how to reach a provider.
type Endpoint struct {
	BaseURL string // empty for the provider's own service
	APIKey  string `json:"-" yaml:"-"` // a server of your own may need none

	Timeout           time.Duration // for one attempt
	Retries           int           // after a server fault; negative for none
	RequestsPerMinute float64       // over all the endpoint's models; 0 for no limit

	// Offline makes every call fail with ErrNotCached, so that only a cache in
	// front of the model can answer. No key is needed.
	Offline bool
	// Warn, if set, is given each distinct warning once, as one line. It may be
	// called concurrently.
	Warn func(message string) `json:"-" yaml:"-"`
}

// String describes the endpoint without its key, so that printing one is safe.
func (e Endpoint) String() string { return names.PublicURL(e.BaseURL) }

// GoString is String, for the %#v verb.
func (e Endpoint) GoString() string { return e.String() }

// A Remote is a model that is reached over the network. One name can mean
// different models on different servers, so caches key it by its address too.
type Remote interface {
	// Address is the server's URL, with no secret in it.
	Address() string
}

// ErrUnreadable is wrapped by the error for a reply that stayed unusable
// however often the model was asked. It fails one question, not the run.
var ErrUnreadable = errors.New("unreadable reply")

// ErrBlocked is wrapped by the error for a request that a provider's safety
// filter stopped, or that the model refused. Sending it again will not help.
var ErrBlocked = errors.New("blocked by a safety filter")

// A TooLongError says that a server refused a prompt for its length, or read
// only a part of it. A shorter prompt may succeed.
type TooLongError struct {
	Share float64 // how much of the prompt is likely to fit; above 0 and below 1
}

func (e *TooLongError) Error() string {
	return "the prompt does not fit the server's context size"
}

// These errors are fatal, and so is any error that wraps one.
var (
	ErrBadKey       = Fatal(errors.New("the API key was refused"))
	ErrQuota        = Fatal(errors.New("the quota or credit is spent"))
	ErrUnknownModel = Fatal(errors.New("unknown model or endpoint"))
	ErrServerDown   = Fatal(errors.New("the server is not answering"))
	ErrRejected     = Fatal(errors.New("the server rejects every request"))
	ErrCostLimit    = Fatal(errors.New("the cost limit is reached"))
	ErrNotCached    = Fatal(errors.New("offline, and the reply is not in the cache"))
)

type fatalError struct{ error }

func (e *fatalError) Unwrap() error { return e.error }

// Fatal marks err as one that every further call would meet too.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return &fatalError{err}
}

// IsFatal reports whether err should stop the whole run, as opposed to failing
// one question.
func IsFatal(err error) bool {
	_, fatal := errors.AsType[*fatalError](err)
	return fatal
}

// EmbedInBatches gives embed the texts that hold more than white space, size at a time, in slices
// that it may change. Embed must return one result for each. A blank text gets the zero T.
func EmbedInBatches[T any](texts []string, size int, embed func(batch []string) ([]T, error)) ([]T, error) {
	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	results, next := make([]T, len(texts)), 0
	for batch := range slices.Chunk(slices.DeleteFunc(slices.Clone(texts), isBlank), size) {
		embedded, err := embed(batch)
		if err != nil {
			return nil, err
		}
		for ; len(embedded) > 0; next++ {
			if !isBlank(texts[next]) {
				results[next], embedded = embedded[0], embedded[1:]
			}
		}
	}
	return results, nil
}

// EstimateTokens puts the texts' size at a token for every four bytes.
func EstimateTokens(texts ...string) int {
	bytes := 0
	for _, text := range texts {
		bytes += len(text)
	}
	return (bytes + 3) / 4
}

const (
	searchSentence = "Represent this sentence for searching relevant passages: "
	instruction    = "Instruct: Given a question, retrieve the messages that answer it\nQuery: "
)

// embedderFamilies lists the embedders whose prefixes are given only in their model cards.
var embedderFamilies = []struct {
	name           *regexp.Regexp
	query, passage string
	servedOnly     bool
}{
	{regexp.MustCompile(`(?i)qwen.*embed|gte-qwen|(^|[-_/])e5-.*instruct`), instruction, "", true},
	{regexp.MustCompile(`(?i)nomic-embed-text`), "search_query: ", "search_document: ", true},
	{regexp.MustCompile(`(?i)embeddinggemma`), "task: search result | query: ", "title: none | text: ", true},
	{regexp.MustCompile(`(?i)arctic-embed(2|.*-v2)`), "query: ", "", true},
	{regexp.MustCompile(`(?i)mxbai-embed-large|arctic-embed`), searchSentence, "", true},
	{regexp.MustCompile(`(?i)(^|[-_/])e5[-_#@]`), "query: ", "passage: ", false},
	{regexp.MustCompile(`(?i)bge-\w+-en`), searchSentence, "", false},
	{regexp.MustCompile(`(?i)bge-\w+-zh`), "为这个句子生成表示以用于检索相关文章：", "", false},
}

// Prefixes returns what an embedder of this name was trained to find before a
// query and a passage. One that runs in process has files that say so for the
// newer families; a served one has only its name.
func Prefixes(name string, served bool) (query, passage string) {
	for _, family := range embedderFamilies {
		if (served || !family.servedOnly) && family.name.MatchString(name) {
			return family.query, family.passage
		}
	}
	return "", ""
}
