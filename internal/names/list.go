package names

import (
	"fmt"
	"slices"
	"strings"
)

// List joins the first few names and counts the rest, so that a message stays
// short however many there are. A very long name is cut.
func List(names []string, few int) string {
	shown := make([]string, min(few, len(names)))
	for i := range shown {
		shown[i] = fmt.Sprintf("%.200s", names[i])
	}
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-few)
	}
	return strings.Join(shown, ", ")
}

// Split returns the distinct names in lists that commas separate, in order.
func Split(values ...string) []string {
	var list []string
	for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
