package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/evimem-go/evimem/judge"
)

// reportRecall prints the held-out recall of a ranking model.
func reportRecall(model string, examples []example, sums [][]float64) {
	printRecall(model, examples, func(i int) []string {
		order := make([]int, len(sums[i]))
		for row := range order {
			order[row] = row
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sums[i][b], sums[i][a]) })
		var ranked []string
		for _, row := range order {
			ranked = append(ranked, examples[i].table.IDs[row])
		}
		return ranked
	})
}

func printRecall(title string, examples []example, ranking func(example int) []string) {
	depths := []int{1, 5, 10, 20, 60}
	totals, counts := map[string][]float64{}, map[string]float64{}
	for i, e := range examples {
		ranked := ranking(i)
		for _, group := range []string{"all", e.Gold.Category.ID + " " + e.Gold.Category.Name} {
			if counts[group]++; totals[group] == nil {
				totals[group] = make([]float64, len(depths))
			}
			for d, k := range depths {
				totals[group][d] += 100 * judge.Recall(e.Gold.Turns, ranked, k)
			}
		}
	}
	fmt.Printf("%s: held-out recall at %v\n", title, depths)
	for _, group := range slices.Sorted(maps.Keys(totals)) {
		fmt.Printf("  %-14s n=%-4.0f", group, counts[group])
		for _, total := range totals[group] {
			fmt.Printf(" %5.1f", total/counts[group])
		}
		fmt.Println()
	}
}

// reportSeparation prints how well a yes-or-no model tells held-out cases apart.
func reportSeparation(model string, examples []example, sums [][]float64) {
	var yes, no []float64
	for i, e := range examples {
		if e.wanted[0] {
			yes = append(yes, sums[i][0])
		} else {
			no = append(no, sums[i][0])
		}
	}
	slices.Sort(yes)
	area, caught := 0.0, 0.0
	for _, sum := range no {
		below, _ := slices.BinarySearch(yes, sum)
		area += 1 - float64(below)/float64(len(yes))
		if 100*below < 4*len(yes) {
			caught++
		}
	}
	fmt.Printf("%s: held-out AUC %.3f on %d yes and %d no; %.1f%% of the noes rank below all but 4%% of the yeses\n",
		model, area/float64(len(no)), len(yes), len(no), 100*caught/float64(len(no)))
}
