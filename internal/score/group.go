package score

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
)

// A Group is a named set of questions.
type Group struct {
	Name string
	Has  func(Item) bool
}

// Groups returns a group for each answerable category, named as in
// "2 temporal", and then the [Result.Headline] if there are several.
func (r *Result) Groups() []Group {
	var groups []Group
	for _, category := range r.categories(false) {
		groups = append(groups, Group{category.String(), func(i Item) bool {
			return i.Case.Gold.Category == category && !i.Case.Gold.Unanswerable
		}})
	}
	if len(groups) > 1 {
		groups = append(groups, r.Headline())
	}
	return groups
}

// Headline is the group of all questions that have an answer.
func (r *Result) Headline() Group { return r.union(false, "overall") }

// Unanswerable is the group of questions to which the right reply is a refusal.
func (r *Result) Unanswerable() Group { return r.union(true, "unanswerable") }

func (r *Result) union(unanswerable bool, name string) Group {
	categories := r.categories(unanswerable)
	switch ids := categoryIDs(categories); {
	case r.IsLongMemEval() && (unanswerable || len(categories) > 1):
	case len(categories) == 1:
		name = categories[0].String()
	case ids == "1,2,3,4":
		name = "1-4 " + name
	case ids != "":
		name = ids + " " + name
	}
	return Group{name, func(i Item) bool { return i.Case.Gold.Unanswerable == unanswerable }}
}

func categoryIDs(categories []datasets.Category) string {
	ids := make([]string, len(categories))
	for i, category := range categories {
		ids[i] = category.ID
	}
	return strings.Join(ids, ",")
}

func (r *Result) categories(unanswerable bool) []datasets.Category {
	var categories []datasets.Category
	for _, item := range r.Items {
		if gold := item.Case.Gold; gold.Unanswerable == unanswerable && !slices.Contains(categories, gold.Category) {
			categories = append(categories, gold.Category)
		}
	}
	slices.SortFunc(categories, func(a, b datasets.Category) int { return cmp.Compare(a.ID, b.ID) })
	return categories
}

func (r *Result) allCategories() []datasets.Category {
	all := slices.Concat(r.categories(false), r.categories(true))
	slices.SortFunc(all, func(a, b datasets.Category) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(all)
}

// And narrows a group.
func (g Group) And(name string, has func(Item) bool) Group {
	return Group{name, func(i Item) bool { return g.Has(i) && has(i) }}
}

// Select returns the items of a group.
func (r *Result) Select(g Group) []Item {
	var items []Item
	for _, item := range r.Items {
		if g.Has(item) {
			items = append(items, item)
		}
	}
	return items
}
