package model

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
)

// EmbedRole is the role under which calls to a remote Embedder are metered.
const EmbedRole = "embed"

// Usage counts the calls of one role to one model.
type Usage struct {
	Role   string `json:"role"`
	Model  string `json:"model"`
	Calls  int    `json:"calls"`        // that the model answered, readably or not
	Cached int    `json:"cached_calls"` // answered from the cache; not among Calls
	Tokens Tokens `json:"tokens"`       // of Calls

	// What the Cached calls took when they were first made.
	Saved        Tokens  `json:"saved_tokens,omitzero"`
	SavedSeconds float64 `json:"saved_seconds,omitempty"`

	Served    []string `json:"served,omitempty"`          // what the server called the model, such as a dated snapshot; sorted
	Estimated int      `json:"estimated_calls,omitempty"` // calls whose tokens the server did not report
	Blocked   int      `json:"blocked_texts,omitempty"`   // texts that the role went without, as a safety filter stopped them
	Adapted   []string `json:"adapted,omitempty"`         // every change made to suit the server, sorted

	Cost *float64 `json:"cost_usd"` // nil if the model has no price; filled in by Meter.Usage
	// UncachedCost is Cost with no help from any cache, ours or the provider's.
	UncachedCost *float64 `json:"uncached_cost_usd,omitempty"`
}

// A Meter adds up the calls made under a context. It is safe for concurrent use.
type Meter struct {
	prices Prices

	mu    sync.Mutex
	usage []Usage // sorted by role and model
	limit float64 // in dollars; 0 for none
}

// NewMeter returns an empty meter. Prices may be nil.
func NewMeter(prices Prices) *Meter { return &Meter{prices: prices} }

type metersKey struct{}

// WithMeter returns a context whose calls are counted by m as well as by every
// meter of ctx, so that a run and each of its questions can have their own totals.
func WithMeter(ctx context.Context, m *Meter) context.Context {
	outer := meters(ctx)
	if slices.Contains(outer, m) {
		return ctx
	}
	return context.WithValue(ctx, metersKey{}, append(slices.Clip(outer), m))
}

func meters(ctx context.Context) []*Meter {
	all, _ := ctx.Value(metersKey{}).([]*Meter)
	return all
}

// Record adds u to every meter of ctx.
func Record(ctx context.Context, u Usage) {
	for _, m := range meters(ctx) {
		m.Add(u)
	}
}

// Add counts u, which may be the usage of an earlier attempt at the same run.
func (m *Meter) Add(u Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, found := slices.BinarySearchFunc(m.usage, u, func(a, b Usage) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Model, b.Model))
	})
	if !found {
		m.usage = slices.Insert(m.usage, i, Usage{Role: u.Role, Model: u.Model})
	}
	sum := &m.usage[i]
	sum.Calls += u.Calls
	sum.Cached += u.Cached
	sum.Tokens, sum.Saved = sum.Tokens.Plus(u.Tokens), sum.Saved.Plus(u.Saved)
	sum.SavedSeconds += u.SavedSeconds
	sum.Estimated += u.Estimated
	sum.Blocked += u.Blocked
	sum.Adapted = names.Union(sum.Adapted, u.Adapted)
	sum.Served = names.Union(sum.Served, u.Served)
}

// Usage returns the totals so far, sorted by role and model.
func (m *Meter) Usage() []Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	usage := slices.Clone(m.usage)
	for i, u := range usage {
		usage[i].Adapted, usage[i].Served = slices.Clone(u.Adapted), slices.Clone(u.Served)
		if price, ok := m.prices.Of(u.Model); ok {
			usage[i].Cost = new(price.Cost(u.Tokens))
			usage[i].UncachedCost = new(price.Cost(Tokens{Input: u.Tokens.Input + u.Saved.Input, Output: u.Tokens.Output + u.Saved.Output}))
		}
	}
	return usage
}

// Cost returns the dollars spent on models that have a price, and whether
// those are all the models that were called.
func (m *Meter) Cost() (dollars float64, complete bool) {
	complete = true
	for _, u := range m.Usage() {
		if u.Cost != nil {
			dollars += *u.Cost
		} else if u.Calls > 0 {
			complete = false
		}
	}
	return dollars, complete
}

// SetLimit refuses further calls, with ErrCostLimit, once the meter has counted
// so many dollars. Calls in flight finish, and cached replies stay free. Every
// one of the remote models that will be called must have a price.
func (m *Meter) SetLimit(dollars float64, models ...string) error {
	if !(dollars > 0) || math.IsInf(dollars, 0) {
		return fmt.Errorf("a cost limit must be a positive number of dollars, not %v", dollars)
	}
	for _, name := range models {
		if err := m.requirePrice(name); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit = dollars
	return nil
}

func (m *Meter) requirePrice(name string) error {
	if _, ok := m.prices.Of(name); !ok {
		return fmt.Errorf("cannot keep a cost limit: %q has no price; give it one in a prices file", name)
	}
	return nil
}

// CheckBudget returns a fatal error if a meter of ctx forbids a paid call to
// the named model.
func CheckBudget(ctx context.Context, name string) error {
	for _, m := range meters(ctx) {
		m.mu.Lock()
		limit := m.limit
		m.mu.Unlock()
		if limit == 0 {
			continue
		}
		if err := m.requirePrice(name); err != nil {
			return Fatal(err)
		}
		if spent, _ := m.Cost(); spent >= limit {
			return fmt.Errorf("%w: $%.4g spent of $%g", ErrCostLimit, spent, limit)
		}
	}
	return nil
}

//go:embed prices.yaml
var builtInPrices []byte

// A Price is in US dollars per million tokens.
type Price struct {
	Input, CachedInput, Output float64
}

// Cost returns the dollars that tokens cost.
func (p Price) Cost(tokens Tokens) float64 {
	// The conversions forbid fused multiply-adds, whose rounding differs by machine.
	return (float64(p.Input*float64(tokens.Input-tokens.CachedInput)) +
		float64(p.CachedInput*float64(tokens.CachedInput)) +
		float64(p.Output*float64(tokens.Output))) / 1e6
}

// Prices holds prices by model name.
type Prices map[string]Price

// variant matches the date of a snapshot, or how an embedder is used.
var variant = regexp.MustCompile(`(-\d{4}-\d\d-\d\d|(@\d+)?` + Prefixed + `|@\d+)$`)

// Of returns a model's price. A dated snapshot that is not listed has the price
// of its family.
func (p Prices) Of(name string) (Price, bool) {
	if price, ok := p[name]; ok {
		return price, true
	}
	price, ok := p[variant.ReplaceAllString(name, "")]
	return price, ok
}

// LoadPrices returns the built-in prices, overridden by those in the YAML file
// at path unless path is empty. The file holds lines such as
//
//	my-model: {input: 0.50, cached_input: 0.05, output: 1.50}
func LoadPrices(path string) (Prices, error) {
	prices, err := parsePrices(builtInPrices)
	if err != nil || path == "" {
		return prices, err
	}
	text, err := input.ReadFile(path)
	if err != nil {
		return nil, err
	}
	custom, err := parsePrices(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	maps.Copy(prices, custom)
	return prices, nil
}

func parsePrices(text []byte) (Prices, error) {
	var rows map[string]map[string]*float64
	if err := yaml.Unmarshal(text, &rows); err != nil {
		return nil, fmt.Errorf("%s; want lines such as `my-model: {input: 0.5, output: 1.5}`", names.Canonical(err.Error()))
	}
	prices := make(Prices)
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		row := rows[name]
		for _, key := range slices.Sorted(maps.Keys(row)) {
			if key != "input" && key != "cached_input" && key != "output" {
				return nil, fmt.Errorf("%q: unknown key %q; the keys are input, cached_input and output", name, key)
			} else if dollars := row[key]; dollars == nil || !(*dollars >= 0) || math.IsInf(*dollars, 0) {
				return nil, fmt.Errorf("%q: %s must be zero or more dollars", name, key)
			}
		}
		if row["input"] == nil {
			return nil, fmt.Errorf("%q: the input price is missing", name)
		}
		prices[name] = Price{Input: *row["input"], CachedInput: *cmp.Or(row["cached_input"], row["input"]), Output: *cmp.Or(row["output"], new(0.0))}
	}
	return prices, nil
}
