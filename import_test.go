package evimem_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/importer"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

const (
	anaChat = `13/05/2025, 18:00 - Ana: Tom, where did you leave the spare key?
13/05/2025, 18:10 - Tom: Under the blue flowerpot.
13/05/2025, 19:00 - Tom: Happy new flat!
`
	benChat = `13/05/2025, 18:05 - Ben: Tom, where did you park the van?
13/05/2025, 18:15 - Tom: Behind the bakery.
13/05/2025, 19:00 - Tom: Happy new flat!
`
)

func newMemory(t *testing.T) *evimem.Memory {
	return open(t, newPath(t), evimem.Options{Models: &evimem.Models{}})
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func importText(t *testing.T, m *evimem.Memory, name, text string) string {
	t.Helper()
	return importFile(t, m, writeFile(t, name, text), lacemem.ImportOptions{})
}

// importFile returns what became of the messages, as in "1 new, 2 present".
func importFile(t *testing.T, m *evimem.Memory, path string, opts lacemem.ImportOptions, reading ...importer.Options) string {
	t.Helper()
	in, err := lacemem.ReadIncoming(func(yield func(memory.Message) error) error {
		_, err := importer.ScanFile(path, append(reading, importer.Options{})[0], yield)
		return err
	})
	must(t, err)
	counts, err := m.Import(t.Context(), in, opts)
	must(t, errors.Join(err, in.Close()))
	var parts []string
	for outcome, name := range []string{"new", "present", "forgotten", "edited", "redated", "withdrawn"} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", name))
		}
	}
	return strings.Join(parts, ", ")
}

func textsIn(t *testing.T, m *evimem.Memory, source string) (texts []string) {
	for _, turn := range stored(t, m) {
		if turn.Source == source {
			texts = append(texts, turn.Text)
		}
	}
	return texts
}

func turnSaying(t *testing.T, m *evimem.Memory, text string) evimem.Turn {
	t.Helper()
	turns := stored(t, m)
	i := slices.IndexFunc(turns, func(turn evimem.Turn) bool { return strings.Contains(turn.Text, text) })
	if i < 0 {
		t.Fatalf("no turn says %q", text)
	}
	return turns[i]
}

func TestTwoChatsStayApart(t *testing.T) {
	for _, names := range [][2]string{{"ana.txt", "ben.txt"}, {"_chat.txt", "_chat.txt"}, {"chat.txt", "chat.txt"}} {
		m := newMemory(t)
		equal(t, "first", importText(t, m, names[0], anaChat), "3 new")
		equal(t, "second", importText(t, m, names[1], benChat), "3 new")
		equal(t, "again", importText(t, m, names[0], benChat), "3 present")
		found, err := m.Store().Retrieve(t.Context(), evimem.Query{Text: "bakery", Limit: 1})
		must(t, err)
		equal(t, "what it answers", found[0].Previous.Speaker, "Ben")
	}

	m := newMemory(t)
	for _, text := range []string{anaChat, benChat, anaChat} {
		read, err := importer.ReadFile(writeFile(t, "_chat.txt", text), importer.Options{})
		must(t, err)
		add(t, m, read.Turns...)
	}
	equal(t, "through Add", len(stored(t, m)), 6)
}

func TestAGreetingToTwoFriendsJoinsNoChats(t *testing.T) {
	m := newMemory(t)
	importText(t, m, "chat.txt", anaChat)
	must(t, m.Forget(t.Context(), turnSaying(t, m, "spare key").ID))
	importText(t, m, "chat.txt", "13/05/2025, 19:01 - Ana: thanks\n13/05/2025, 19:00 - Tom: Happy new flat!")
	equal(t, "Ben's", importText(t, m, "chat.txt", "13/05/2025, 19:00 - Tom: Happy new flat!\n13/05/2025, 19:30 - Ben: Cheers"), "2 new")
	equal(t, "Cy's", importText(t, m, "chat.txt", "13/05/2025, 19:00 - Tom: Happy new flat!\n13/05/2025, 19:01 - Cy: thanks"), "2 new")
}

func TestAFewSharedMessagesJoinNoChats(t *testing.T) {
	const greetings = "31/12/2024, 23:59 - Tom: Happy new year!\n31/12/2024, 23:59 - Tom: Party at mine on the 5th\n31/12/2024, 23:59 - Bob: Happy new year!\n"
	m := newMemory(t)
	importText(t, m, "Bob.txt", "01/11/2024, 10:00 - Bob: I am allergic to peanuts\n"+greetings)
	equal(t, "outcomes", importText(t, m, "Cy.txt", strings.ReplaceAll(greetings, "Bob", "Cy")), "3 new")
	equal(t, "who is allergic", turnSaying(t, m, "peanuts").Speaker, "Bob")
}

func TestAForgottenMessageStaysOutOfAShortExport(t *testing.T) {
	lines := []string{
		"[13/03/2024, 09:00:05] Mum: the plumber comes on Friday\n",
		"[14/03/2024, 18:00:07] Tom: what is the wifi password\n",
		"[14/03/2024, 18:03:21] Mum: it is Sunflower77\n",
		"[15/03/2024, 18:03:33] Tom: thanks, it works now\n",
		"[15/03/2024, 18:05:41] Mum: see you on Sunday\n",
	}
	renamed, moved := strings.NewReplacer("Mum", "Linda"), strings.NewReplacer("Mum", "Linda", " 18:", " 11:")
	for _, c := range []struct{ later, source, want string }{
		{renamed.Replace(strings.Join(lines[1:], "")), "", "3 present, 1 forgotten"},
		{moved.Replace(strings.Join(lines[1:], "")), "", "3 present, 1 forgotten"},
		{strings.Join(lines[1:], ""), "home", "3 present, 1 forgotten"},
		// These share too little to be taken for the same chat.
		{renamed.Replace(strings.Join(lines[2:], "")), "", "2 new, 1 forgotten"},
		{moved.Replace(strings.Join(lines[1:3], "")), "", "1 new, 1 forgotten"},
		{renamed.Replace(lines[2]), "home", "1 forgotten"},
		// Another chat may have the same words at the same time.
		{"[14/03/2024, 17:00:00] Cy: name a variety\n[14/03/2024, 18:03:21] Bo: it is Sunflower77\n[15/03/2024, 19:00:00] Cy: right\n", "", "3 new"},
	} {
		m := newMemory(t)
		importText(t, m, "_chat.txt", strings.Join(lines, ""))
		must(t, m.Forget(t.Context(), turnSaying(t, m, "Sunflower").ID))
		path, reading := writeFile(t, "_chat.txt", c.later), importer.Options{Source: c.source}
		equal(t, c.later, importFile(t, m, path, lacemem.ImportOptions{}, reading), c.want)
		equal(t, c.later+"again", strings.Contains(importFile(t, m, path, lacemem.ImportOptions{}, reading), "new"), false)
		importFile(t, m, path, lacemem.ImportOptions{Restore: true}, reading)
		turnSaying(t, m, "Sunflower")
	}
}

func TestAForgottenGreetingStaysInAnotherChat(t *testing.T) {
	const greeting = ",speaker,text,time\nWHO1,Tom,Happy new year,2024-01-01T00:01:00Z\n"
	const reply = "WHO2,WHO,cheers from WHO,2024-01-01T0HOUR:05:00Z\n"
	for rows, want := range map[string]string{"id" + greeting: "1 new", "id" + greeting + reply: "2 new", "other" + greeting + reply: "2 new"} {
		m := newMemory(t)
		for i, friend := range []string{"Ana", "Bob"} {
			text := strings.NewReplacer("WHO", friend, "HOUR", fmt.Sprint(9*i)).Replace(rows)
			equal(t, text, importFile(t, m, writeFile(t, "chat.csv", text), lacemem.ImportOptions{}, importer.Options{Source: friend}), want)
			for _, turn := range stored(t, m) {
				must(t, m.Forget(t.Context(), turn.ID))
			}
		}
	}
}

func TestOtherWordsAtTheSameTimeAreNoEdit(t *testing.T) {
	const rows = "speaker,time,text\nme,2025-01-01 07:00,Woke up\nme,2025-01-01 08:00,Ate toast\nme,2025-01-01 09:00,%s\nme,2025-01-01 12:00,Had lunch\n"
	m := newMemory(t)
	importText(t, m, "home.csv", fmt.Sprintf(rows, "Dentist with Anna"))
	work := writeFile(t, "work.csv", fmt.Sprintf(rows, "Budget meeting"))
	equal(t, "named apart", importFile(t, m, work, lacemem.ImportOptions{Rename: true}, importer.Options{Source: "work"}), "4 new")
	equal(t, "like words", importText(t, m, "home.csv", fmt.Sprintf(rows, "Dentist with Hanna")), "3 present, 1 edited")
	equal(t, "other words", importText(t, m, "home.csv", fmt.Sprintf(rows, "Car wash")), "1 new, 3 present")
}

func TestAForgottenRowStaysOutOfItsChangedFile(t *testing.T) {
	m := newMemory(t)
	importText(t, m, "u.csv", "speaker,text\nme,alpha one\nme,pin 4471\nme,gamma three\n")
	must(t, m.Forget(t.Context(), turnSaying(t, m, "pin").ID))
	equal(t, "outcomes", importText(t, m, "u.csv", "speaker,text\nme,delta four\nme,beta two\nme,pin 4471\n"), "2 new, 1 forgotten")
}

func TestADiaryThatRepeatsItselfLosesNoDay(t *testing.T) {
	m := newMemory(t)
	for day := 13; day < 16; day++ {
		text := fmt.Sprintf("time,speaker,text\n2025-05-%d 08:00,me,Took my pills this morning\n2025-05-%[1]d 08:30,me,Walked the dog\n2025-05-%[1]d 09:00,me,Work", day)
		equal(t, "added", importText(t, m, "today.csv", text), "3 new")
	}
	equal(t, "one source", len(textsIn(t, m, "today")), 9)
}

// A phone writes a chat in its own zone and layout, under its own names.
type phone struct {
	zone   *time.Location
	ios    bool
	friend string
}

func (p phone) export(turns []evimem.Turn) string {
	var text strings.Builder
	for _, t := range turns {
		layout := "2006-01-02, 15:04 - "
		if p.ios {
			layout = "[2006-01-02, 3:04:05 PM] "
		}
		fmt.Fprintf(&text, "%s%s: %s\n", t.At.In(p.zone).Format(layout), strings.Replace(t.Speaker, "Ana", p.friend, 1), t.Text)
	}
	return text.String()
}

func TestALaterExportAddsOnlyWhatIsNew(t *testing.T) {
	var zones []*time.Location
	for _, name := range []string{"Europe/Lisbon", "America/New_York", "Asia/Kathmandu", "Australia/Sydney"} {
		zone, err := time.LoadLocation(name)
		must(t, err)
		zones = append(zones, zone)
	}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		at := time.Date(2025, 3, 7, 9, 0, 0, 0, time.UTC) // the clocks change on three different days
		var turns []evimem.Turn
		for i := range 60 {
			at = at.Add(time.Duration([]int{7, 900, 3600, 200_000}[random.IntN(4)]) * time.Second)
			text := []string{"ok", "ok", "thanks", fmt.Sprint("The parcel number is ", i, ".")}[max(random.IntN(4), 3*(i%3/2))]
			turns = append(turns, evimem.Turn{Speaker: []string{"Tom", "Ana"}[random.IntN(2)], Text: text, At: at})
		}
		newPhone := func(friend string) phone { return phone{zones[random.IntN(4)], random.IntN(2) == 0, friend} }
		m, what := newMemory(t), fmt.Sprint("seed ", seed)
		equal(t, what, importText(t, m, "_chat.txt", newPhone("+351 900").export(turns[:40])), "40 new")
		must(t, m.Forget(t.Context(), turnSaying(t, m, "is 23.").ID))
		equal(t, what, importText(t, m, "_chat.txt", newPhone("Ana").export(turns[:50])), "10 new, 39 present, 1 forgotten")
		later := writeFile(t, "other.txt", newPhone("Ana Ruiz").export(turns[20:]))
		equal(t, what, importFile(t, m, later, lacemem.ImportOptions{Prefix: "x"}), "10 new, 29 present, 1 forgotten")
		speakers, err := m.Speakers(t.Context())
		must(t, err)
		equal(t, what, speakers, []string{"Ana Ruiz", "Tom"})
	}
}

func TestNewMessagesFromAnotherZoneComeLast(t *testing.T) {
	m := newMemory(t)
	importText(t, m, "ana.txt", anaChat)
	west := strings.NewReplacer("18:", "10:", "19:", "11:").Replace(anaChat + "13/05/2025, 19:05 - Ana: Thank you!")
	equal(t, "added", importText(t, m, "ana.txt", west), "1 new, 3 present")
	equal(t, "last", stored(t, m)[3].At.Format("15:04 ")+stored(t, m)[3].Text, "19:05 Thank you!")
}

func TestASlidingWindowOfAFileAddsOnlyWhatIsNew(t *testing.T) {
	m := newMemory(t)
	window := func(texts string) string { return "speaker,text\nme," + strings.ReplaceAll(texts, " ", "\nme,") }
	importText(t, m, "a.csv", window("A B C"))
	equal(t, "moved on", importText(t, m, "b.csv", window("B C D")), "1 new, 2 present")
	must(t, m.Forget(t.Context(), turnSaying(t, m, "D").ID))
	equal(t, "and on", importText(t, m, "c.csv", window("C D A B")), "2 new, 1 present, 1 forgotten")
	equal(t, "stored", textsIn(t, m, "a"), strings.Fields("A B C A B"))
	equal(t, "another chat", importText(t, m, "d.csv", window("A B X Y")), "4 new")
}

func TestFilesThatShareIDsAreBothKept(t *testing.T) {
	m := newMemory(t)
	for _, text := range []string{"1,Ana,2025-01-01 10:00,Hello\n2,Ben,2025-01-01 10:01,Tea?", "1,Ana,2025-01-01 10:00,Other\n2,Ben,2025-01-01 10:01,More"} {
		equal(t, "first", importText(t, m, "chat.csv", "id,speaker,time,text\n"+text), "2 new")
		equal(t, "again", importText(t, m, "chat.csv", "id,speaker,time,text\n"+text), "2 present")
	}
	equal(t, "id", turnSaying(t, m, "Other").ID, "chat (2)/1")
}

func TestAnEditReplacesTheOldText(t *testing.T) {
	rows := "id,speaker,text\n1,Ana,Where is the key?\n2,Tom,Under the blue flowerpot.\n3,Ana,Thanks\n4,Tom,Welcome"
	for _, c := range []struct{ name, text, mark, present string }{
		{"ana.txt", anaChat, " <This message was edited>", "2 present"}, {"ana.txt", anaChat, "", "2 present"}, {"ana.csv", rows, "", "3 present"},
	} {
		path := newPath(t)
		m := open(t, path, withFakes())
		importText(t, m, c.name, c.text)
		id, edited := turnSaying(t, m, "flowerpot").ID, strings.Replace(c.text, "blue flowerpot.", "doormat."+c.mark, 1)
		equal(t, "edit", importText(t, m, c.name, edited), c.present+", 1 edited")
		importText(t, m, c.name, c.text)
		equal(t, "after the old export", turnSaying(t, m, "Under").Text, "Under the doormat.")
		equal(t, "found", search(t, m, "doormat")[0].ID, id)
		file, err := os.ReadFile(path)
		must(t, err)
		equal(t, "in the file", strings.Contains(string(file), "flowerpot"), false)
		_, err = lacemem.Verify(t.Context(), path)
		must(t, err)

		must(t, m.Forget(t.Context(), id))
		for _, text := range []string{c.text, edited, strings.Replace(edited, "doormat", "mat", 1)} {
			equal(t, "after forgetting", strings.Contains(importText(t, m, c.name, text), "new"), false)
		}
	}
}

func claudeChat(leaf string, messages ...string) string {
	for i, m := range messages {
		f := strings.SplitN(m, " ", 4)
		messages[i] = fmt.Sprintf(`{"uuid":%q,"parent_message_uuid":%q,"sender":%q,"text":%q,"created_at":"2024-03-10T03:0%d:00Z"}`, f[0], f[1], f[2], f[3], i)
	}
	return fmt.Sprintf(`[{"uuid":"c","name":"Bread","current_leaf_message_uuid":%q,"chat_messages":[%s]}]`, leaf, strings.Join(messages, ","))
}

func TestAMemoryFollowsTheBranchThatTheUserSees(t *testing.T) {
	m := newMemory(t)
	all := func() []string {
		return []string{"a root human I bake wheat.", "b a assistant Wheat is fine.", "c root human I bake rye.", "d c assistant Rye is better."}
	}
	importText(t, m, "c.json", claudeChat("b", all()[:2]...))
	equal(t, "edited", importText(t, m, "c.json", claudeChat("d", all()...)), "2 new, 2 withdrawn")
	equal(t, "the old export", importText(t, m, "c.json", claudeChat("b", all()[:2]...)), "2 present")
	equal(t, "stored", textsIn(t, m, "Bread"), []string{"I bake rye.", "Rye is better."})
	equal(t, "switched back", importText(t, m, "c.json", claudeChat("b", all()...)), "2 new, 2 withdrawn")
	equal(t, "stored", textsIn(t, m, "Bread"), []string{"I bake wheat.", "Wheat is fine."})
}

func TestAddingAgainCorrectsTheZoneAndTheDateOrder(t *testing.T) {
	m, redate := newMemory(t), lacemem.ImportOptions{ZoneGiven: true}
	path := writeFile(t, "c.json", claudeChat("a", "a root human I baked rye yesterday."))
	importFile(t, m, path, lacemem.ImportOptions{}, importer.Options{Zone: time.UTC})
	equal(t, "zone", importFile(t, m, path, redate, importer.Options{Zone: time.FixedZone("", -8*3600)}), "1 redated")
	equal(t, "not undone", importFile(t, m, path, lacemem.ImportOptions{}, importer.Options{Zone: time.UTC}), "1 present")
	found, err := m.Store().Retrieve(t.Context(), evimem.Query{Text: "rye", Limit: 1})
	must(t, err)
	equal(t, "its yesterday", found[0].Facts[0].Time, "2024-03-08")

	redate = lacemem.ImportOptions{OrderGiven: true}
	path = writeFile(t, "ana.txt", strings.ReplaceAll(anaChat, "13/", "03/"))
	importFile(t, m, path, redate, importer.Options{DateOrder: importer.MonthFirst})
	equal(t, "order", importFile(t, m, path, redate, importer.Options{DateOrder: importer.DayFirst}), "3 redated")
	equal(t, "session", turnSaying(t, m, "flowerpot").Session, "2025-05-03")
}

func TestAnIDThatComesWithAnotherDayIsRedated(t *testing.T) {
	m := newMemory(t)
	const rows = "id,speaker,time,text\n1,Ana,%[1]d-05-14 18:00,The van is sold.\n2,Ben,%[1]d-05-14 18:05,For how much?\n3,Ana,%[1]d-05-14 18:06,900 euros.\n"
	importText(t, m, "van.csv", fmt.Sprintf(rows, 1024))
	equal(t, "outcomes", importText(t, m, "van.csv", fmt.Sprintf(rows, 2024)+"4,Ben,2024-05-15 09:00,Well done.\n"), "1 new, 3 redated")
	equal(t, "the new one", turnSaying(t, m, "Well done").At.Year(), 2024)
}

func TestTheNextMessageIsNoAnswerToAForgottenReply(t *testing.T) {
	m := newMemory(t)
	importText(t, m, "ana.txt", anaChat)
	previous := func(query string) *evimem.Turn {
		found, err := m.Store().Retrieve(t.Context(), evimem.Query{Text: query, Limit: 1})
		must(t, err)
		return found[0].Previous
	}
	id := turnSaying(t, m, "flowerpot").ID
	must(t, m.Forget(t.Context(), id))
	equal(t, "before the greeting", previous("happy flat"), nil)
	must(t, m.Forget(t.Context(), id))

	equal(t, "restored", importFile(t, m, writeFile(t, "ana.txt", anaChat), lacemem.ImportOptions{Restore: true}), "1 new, 2 present")
	equal(t, "before the greeting", previous("happy flat").ID, id)
	equal(t, "before the reply", previous("blue flowerpot").Speaker, "Ana")

	must(t, m.Forget(t.Context(), turnSaying(t, m, "Happy").ID))
	importText(t, m, "ana.txt", anaChat+"13/05/2025, 19:05 - Ana: Cheers!")
	equal(t, "before a later turn", previous("cheers"), nil)
}

func TestAChatThatIsForgottenWholeLeavesNoTitle(t *testing.T) {
	path := newPath(t)
	m := open(t, path, evimem.Options{Models: &evimem.Models{}})
	importText(t, m, "Divorce.txt", anaChat)
	for _, turn := range stored(t, m) {
		must(t, m.Forget(t.Context(), turn.ID))
	}
	equal(t, "the same export", importText(t, m, "Divorce.txt", anaChat), "3 forgotten")
	file, err := os.ReadFile(path)
	must(t, err)
	equal(t, "in the file", strings.Contains(string(file), "Divorce"), false)
	equal(t, "again", importText(t, m, "new.txt", anaChat+"13/05/2025, 19:05 - Ana: Cheers!"), "1 new, 3 forgotten")
	equal(t, "stored", textsIn(t, m, "new"), []string{"Cheers!"})
}

func TestWhatWasForgottenComesBackOnlyIfRestored(t *testing.T) {
	for name, text := range map[string]string{
		"Divorce.md": "The pin is 4471.", "Divorce 2024-01-01.md": "The pin is 4471.", "Divorce.markdown": "The pin is 4471.\n\nIt is new.",
		"Divorce.csv": "speaker,text\nme,The pin is 4471.", "Divorce.txt": anaChat + "13/05/2025, 19:05 - Ana: The pin is 4471.",
	} {
		for _, updated := range []bool{false, true} {
			path, file := newPath(t), writeFile(t, name, text)
			m := open(t, path, evimem.Options{Models: &evimem.Models{}})
			importFile(t, m, file, lacemem.ImportOptions{})
			if updated {
				must(t, m.Update(t.Context(), turnSaying(t, m, "4471").ID, "The pin is 8823."))
			}
			all, err := m.List(t.Context(), evimem.Listing{})
			must(t, err)
			must(t, m.Forget(t.Context(), all.IDs()...))
			what := fmt.Sprint(name, ", updated: ", updated)
			for range 2 {
				equal(t, what, importFile(t, m, file, lacemem.ImportOptions{}), fmt.Sprint(all.Total, " forgotten"))
			}
			content, err := os.ReadFile(path)
			must(t, err)
			for _, gone := range []string{"Divorce", "pin is"} {
				equal(t, what+", has "+gone, strings.Contains(string(content), gone), false)
			}
			equal(t, what+", restored", importFile(t, m, file, lacemem.ImportOptions{Restore: true}), fmt.Sprint(all.Total, " new"))
			equal(t, what+", again", importFile(t, m, file, lacemem.ImportOptions{}), fmt.Sprint(all.Total, " present"))
			equal(t, what+", source", turnSaying(t, m, "4471").Source, "Divorce")
		}
	}
}

func TestAForgottenNoteStaysOutOfItsRewrittenFile(t *testing.T) {
	m := newMemory(t)
	importText(t, m, "home.md", "Buy milk.\n\nThe pin is 4471.\n\nCall Ana.")
	for _, turn := range stored(t, m) {
		must(t, m.Forget(t.Context(), turn.ID))
	}
	equal(t, "outcomes", importText(t, m, "home.md", "Buy rye.\n\nThe pin is 4471.\n\nCall Ben."), "2 new, 1 forgotten")
}

func TestTheOwnersOfExportsAreOnePerson(t *testing.T) {
	files := [][2]string{
		{"WhatsApp Chat with Ana.txt", anaChat},
		{"c.json", claudeChat("a", "a root human I bake rye.")},
		{"WhatsApp Chat with Ben.txt", strings.ReplaceAll(benChat, "Tom:", "Tommy:")},
	}
	for first := range files {
		m := newMemory(t)
		for i := range files {
			importText(t, m, files[(first+i)%3][0], files[(first+i)%3][1])
		}
		importText(t, m, "WhatsApp Chat with Tom.txt", anaChat) // from Ana's phone
		user, err := m.User(t.Context())
		must(t, err)
		for _, query := range []string{"flowerpot", "rye", "bakery"} {
			equal(t, "who said "+query, search(t, m, query)[0].Speaker, user)
		}
		equal(t, "Ana", turnSaying(t, m, "spare key").Speaker, "Ana")
	}
}

func TestAFriendWithTheUsersFirstNameIsNotTheUser(t *testing.T) {
	for _, friend := range []string{"Tom", "Tom Jones"} {
		m := newMemory(t)
		for _, other := range []string{"Ana", friend, "Ben"} {
			must(t, m.SetUser(t.Context(), "Tom"))
			chat := fmt.Sprintf("14/03/2024, 09:12 - %s: It is %[1]s here.\n14/03/2024, 09:14 - Tom Baker: Hello, %[1]s.\n", other)
			importFile(t, m, writeFile(t, "chat.txt", chat), lacemem.ImportOptions{User: "Tom"})
			user, err := m.User(t.Context())
			must(t, err)
			equal(t, "after the chat with "+other, user, "Tom Baker")
		}
		must(t, errors.Join(m.SetUser(t.Context(), "Tom Baker"), m.SetUser(t.Context(), friend)))
		user, err := m.User(t.Context())
		must(t, err)
		equal(t, "when told", user, friend)
	}
}

func TestAnAliasCanBeAskedForAndUndone(t *testing.T) {
	m := newMemory(t)
	add(t, m, evimem.Turn{Speaker: "+44 7700", Text: "I live in Leeds."}, evimem.Turn{Speaker: "Benny", Text: "I keep bees."}, evimem.Turn{Speaker: "Cy", Text: "I live in Ghent."})
	equal(t, "a typo", fmt.Sprint(m.Alias(t.Context(), "Ben", "Beny")) != "<nil>", true)
	must(t, m.Alias(t.Context(), "Ben", "+44 7700", "Benny"))
	for _, name := range []string{"Ben", "Benny"} {
		equal(t, name, search(t, m, "Where does "+name+" live?")[0].Text, "I live in Leeds.")
	}
	equal(t, "again", len(add(t, m, evimem.Turn{Speaker: "+44 7700", Text: "I live in Leeds."}).Present), 1)
	equal(t, "listed", stored(t, m)[1].Speaker, "Ben")
	must(t, m.Store().Split(t.Context(), "Ben"))
	equal(t, "undone", stored(t, m)[1].Speaker, "Benny")
}

func TestEitherNameFindsWhatWasSaidOfAPerson(t *testing.T) {
	m := open(t, newPath(t), withDefaults(t))
	importFile(t, m, writeFile(t, "family.txt", strings.Repeat("13/03/2021, 09:00 - Ana: ok\n", 70)+`14/03/2021, 09:12 - Mum: I keep bees
15/03/2021, 09:14 - Tom: I bought Mum a silk scarf for her birthday
15/03/2021, 09:15 - Ana: Nice. I bought Dad a drill
16/03/2021, 09:15 - Ana: mum's flight lands at 6pm on Sunday
16/03/2021, 09:16 - Tom: Dad's train arrives at 4pm
17/03/2021, 09:16 - Tom: Linda's car is a Skoda
18/03/2021, 09:16 - Ana: Mum's email is mum@example.com
19/03/2021, 09:16 - Cy: my mum lives in York
20/03/2021, 09:16 - Tom: Cy's mum broke her hip
`), lacemem.ImportOptions{User: "Tom"})
	must(t, m.Alias(t.Context(), "Linda Baker", "Mum"))
	for _, name := range []string{"Mum", "Linda", "Linda Baker"} {
		for question, want := range map[string]string{
			"What did I buy %s?": "silk scarf", "When does %s's flight land?": "6pm", "What does %s keep?": "bees",
			"What is %s's car?": "Skoda", "What is %s's email?": "mum@example.com", "Where does %s live?": memory.NotMentioned,
			"What did %s break?": memory.NotMentioned,
		} {
			a := ask(t, m, fmt.Sprintf(question, name))
			if !strings.Contains(a.Text, want) {
				t.Errorf(question+" got %q, want %q", name, a.Text, want)
			}
			for _, turn := range memory.Sources(a.Evidence) {
				equal(t, "quoted", turn.Text, turnSaying(t, m, turn.Text).Text)
			}
		}
		hits := search(t, m, name)[:6]
		if !slices.ContainsFunc(hits, func(h evimem.Hit) bool { return strings.Contains(h.Text, "Mum a silk") }) {
			t.Errorf("a search for %s found %v", name, hits)
		}
	}
}

func TestEchoesAreFound(t *testing.T) {
	m := newMemory(t)
	ids := add(t, m, chat(march(1), "My password is swordfish.", "Noted: swordfish.", "The locker code is 4417, Bram.", "Fine.",
		"We met in 2021.", "Bram likes tea.", "So it was 4417 in 2021?")...).IDs
	for i, want := range map[int][]string{0: ids[1:2], 2: ids[6:], 5: nil} {
		echoes, err := m.Echoes(t.Context(), ids[i])
		must(t, err)
		var got []string
		for _, e := range echoes {
			got = append(got, e.ID)
		}
		equal(t, fmt.Sprint("echoes of ", i), got, want)
	}
}

func TestADayOrAnotherSessionMakesNoRetry(t *testing.T) {
	day := time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)
	for name, arrivals := range map[string][]evimem.Arrival{
		"a day":    {{Turn: evimem.Turn{Text: "2", At: day}}, {Turn: evimem.Turn{Text: "5", At: day}}, {Turn: evimem.Turn{Text: "2", At: day}}},
		"sessions": {{Turn: evimem.Turn{Text: "2", Session: "a"}, Live: true}, {Turn: evimem.Turn{Text: "5", Session: "b"}, Live: true}, {Turn: evimem.Turn{Text: "2", Session: "a"}, Live: true}},
		"undated":  {{Turn: evimem.Turn{Text: "hi"}, Live: true}, {Turn: evimem.Turn{Text: "hi"}}},
	} {
		m := newMemory(t)
		for _, a := range arrivals {
			_, err := m.Append(t.Context(), a)
			must(t, err)
		}
		equal(t, name, len(stored(t, m)), len(arrivals))
	}
}

func TestOnlyWhatRepeatsTheEndIsARetry(t *testing.T) {
	m, monday := newMemory(t), time.Date(2024, 3, 4, 23, 59, 0, 0, time.UTC)
	for _, c := range []struct {
		minutes     int
		texts, want string // New, Present or Forgotten for each; "-" forgets
	}{
		{0, "2", "N"}, {0, "5", "N"}, {0, "2", "N"}, {2, "2", "P"}, {70, "2", "N"},
		{70, "2 ok", "PN"}, {70, "5 ok", "NN"}, {70, "2 ok", "NN"}, {70, "2 ok", "PP"},
		{70, "A B C", "NNN"}, {70, "B C D", "PPN"}, {2000, "C D E", "PPN"}, {2000, "D", "-"}, {2000, "D E F", "FPN"},
		{2000, "F", "-"}, {2000, "F", "N"}, {4000, "A B C G", "PPPN"}, {6000, "G H", "NN"},
		{6000, "2 yes ta", "NNN"}, {6000, "5 yes ta", "NNN"}, {6000, "2 yes ta", "NNN"}, {9000, "2 yes ta", "PPP"},
	} {
		if c.want == "-" {
			must(t, m.Forget(t.Context(), turnSaying(t, m, c.texts).ID))
			continue
		}
		var arrivals []evimem.Arrival
		for text := range strings.FieldsSeq(c.texts) {
			arrivals = append(arrivals, evimem.Arrival{Turn: evimem.Turn{Speaker: "user", Text: text}, Live: true})
		}
		results, err := m.Store().Append(t.Context(), monday.Add(time.Duration(c.minutes)*time.Minute), arrivals)
		must(t, err)
		got := ""
		for _, r := range results {
			got += "NPF"[r.Outcome : r.Outcome+1]
		}
		equal(t, fmt.Sprint(c), got, c.want)
	}
}

func TestAppsAreAddedAgain(t *testing.T) {
	slack := func(day int, text string) string {
		return fmt.Sprintf(`{"type":"message","username":"Ana","user":"U1","ts":"%d.0001","thread_ts":"1","text":%q}`, 1747159200+day*86400, text)
	}
	code := func(session string, minute int, text string) string {
		return fmt.Sprintf(`{"type":"user","cwd":"/shop","sessionId":%q,"uuid":"u%d","timestamp":"2025-05-13T18:%02[2]d:00Z","message":{"role":"user","content":%q}}`, session, minute, text)
	}
	messenger := func(days ...int) string {
		var messages []string
		for _, day := range days {
			messages = append(messages, fmt.Sprintf(`{"sender_name":"Ana","timestamp_ms":%d000,"content":"Day %d"}`, 1747159200+day*86400, day))
		}
		return `{"messages":[` + strings.Join(messages, ",") + `],"title":"Ana"}`
	}
	const boat = "She is blue.\n\nHer berth is 14."
	for file, steps := range map[string][][2]string{
		"day.json":       {{slack(0, "a") + slack(1, "b"), "2 new"}, {slack(0, "a") + slack(1, "b!") + slack(2, "c"), "1 new, 1 present, 1 edited"}, {slack(9, "a"), "1 new"}},
		"log.jsonl":      {{code("s", 1, "a"), "1 new"}, {code("s", 1, "a") + code("s", 9, "b"), "1 new, 1 present"}, {code("t", 1, "a") + code("t", 5, "b"), "1 new, 1 present"}},
		"message_1.json": {{messenger(3, 2), "2 new"}, {messenger(4, 3, 2), "1 new, 2 present"}, {messenger(1, 0), "2 new"}},
		"boat.md":        {{boat, "2 new"}, {"She leaks.\n\n" + boat, "1 new, 2 present"}, {"Her berth is 14.\n\nShe is red.", "1 new, 1 present"}},
	} {
		m, dir := newMemory(t), t.TempDir()
		for i, step := range steps {
			path := filepath.Join(dir, file)
			must(t, os.WriteFile(path, []byte(step[0]), 0o600))
			if got := importFile(t, m, path, lacemem.ImportOptions{}); got != step[1] {
				t.Errorf("%s, export %d: got %s, want %s", file, i+1, got, step[1])
			}
		}
		if turns := stored(t, m); len(textsIn(t, m, turns[0].Source)) != len(turns) {
			t.Errorf("%s has several sources: %v", file, turns)
		}
	}
}

func TestALongImportShowsProgressAndKeepsItsTurnsIfInterrupted(t *testing.T) {
	const rows = 1001
	path, db := writeFile(t, "long.csv", "speaker,text\n"+strings.Repeat("Ana,ok\n", rows)), newPath(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var storing []int
	m := open(t, db, evimem.Options{Models: &evimem.Models{}, Progress: func(stage lacemem.Stage, done, _ int) {
		if stage == lacemem.Storing {
			storing = append(storing, done)
		} else {
			interrupt()
		}
	}})
	read := 0
	in, err := lacemem.ReadIncoming(func(yield func(memory.Message) error) error {
		_, err := importer.ScanFile(path, importer.Options{Progress: func() { read++ }}, yield)
		return err
	})
	must(t, err)
	_, err = m.Import(ctx, in, lacemem.ImportOptions{})
	if must(t, in.Close()); !errors.Is(err, context.Canceled) || read != rows || !slices.Equal(storing, []int{0, 1000, rows}) {
		t.Fatalf("got %v after reading %d and storing %v", err, read, storing)
	}
	if got := len(stored(t, m)); got != rows {
		t.Errorf("%d turns are stored", got)
	}
}

func TestAForgottenMessageIsKnownByItsWordsAndTime(t *testing.T) {
	const rows = "id,speaker,text,time\n"
	for _, c := range []struct{ name, first, later string }{
		{"chat.csv", rows + "1,Tom,Ferry booked,2024-03-14T09:14\n2,Ana,code 4417,2024-03-14T09:20", rows + "1,Ana,code 4417,2024-03-14T09:20\n2,Tom,thanks,2024-03-14T09:25"},
		{"Ana.txt", "14/03/2024, 09:06 - Ana: hello\n14/03/2024, 09:09 - Ana: code 4417", "14/03/2024, 10:09 - Ana: code 4417\n14/03/2024, 10:12 - Tom: thanks"},
	} {
		m := newMemory(t)
		importText(t, m, c.name, c.first)
		must(t, m.Forget(t.Context(), turnSaying(t, m, "4417").ID))
		for _, want := range []string{"1 new, 1 forgotten", "1 present, 1 forgotten"} {
			equal(t, c.name, importText(t, m, c.name, c.later), want)
		}
	}
}

func TestAForgottenParagraphStaysOutOfARenamedNote(t *testing.T) {
	const note = "# Home\n\nThe alarm code is 4417.\n\nBins go out on Monday.\n\nJoe is the plumber.\n\nThe boiler is old."
	m := newMemory(t)
	importText(t, m, "home.md", note)
	must(t, m.Forget(t.Context(), turnSaying(t, m, "4417").ID))
	equal(t, "renamed", importText(t, m, "house.md", note), "3 new, 1 forgotten")
}

func TestAForgottenParagraphStaysOutUnderAnyTitle(t *testing.T) {
	const code, rest = "The alarm code is 4417.", "\n\nBins go out on Monday.\n\nJoe is the plumber."
	for _, c := range []struct{ name, text, newName, newText, want string }{
		{"home.md", "# Home\n" + code + rest, "home.md", "# Our house\n" + code + rest, "2 new, 1 forgotten"},
		{"home.md", "## Alarm\n" + code + "\n## Else" + rest, "home.md", "## Codes\n" + code + "\n## Else" + rest, "2 present, 1 forgotten"},
		{"home.md", code + rest, "house.md", code + rest, "2 new, 1 forgotten"},
		{"home.txt", code + "\nAsk Joe." + rest, "home.md", code + "\nAsk Joe." + rest, "2 new, 1 forgotten"},
		{"home.md", code, "house.md", code, "1 forgotten"},
		// The same words, but another paragraph.
		{"home.md", code + rest, "shop.md", code + "\n\nOpen at nine.\n\nShut at six.", "3 new"},
		{"home.md", code + rest, "home.md", code + rest + "\n## Shed\n" + code, "1 new, 2 present, 1 forgotten"},
		{"2024-03-01 log.md", code + rest, "2024-03-02 log.md", code + rest, "3 new"},
	} {
		m := newMemory(t)
		importText(t, m, c.name, c.text)
		must(t, m.Forget(t.Context(), turnSaying(t, m, "4417").ID))
		equal(t, c.newName+": "+c.newText, importText(t, m, c.newName, c.newText), c.want)
	}
}

func TestNotesThatShareLinesStayApart(t *testing.T) {
	const items = "\n\n- passport\n- charger\n- socks\n- "
	m := newMemory(t)
	importText(t, m, "packing.md", "# Rome"+items+"sandals")
	equal(t, "another note", importText(t, m, "packing.md", "# Oslo"+items+"boots"), "4 new")

	m = newMemory(t)
	importText(t, m, "Rome.txt", strings.TrimSuffix(items, "- "))
	for _, turn := range stored(t, m) {
		must(t, m.Forget(t.Context(), turn.ID))
	}
	equal(t, "after the first is forgotten", importText(t, m, "Oslo.txt", items+"boots"), "4 new")
}

func TestAnIDAndASecondDoNotMakeTwoSpeakersOne(t *testing.T) {
	const rows = "id,speaker,text,time\n1,%s,%s,2024-03-14T09:14:07Z"
	m := newMemory(t)
	for _, said := range [][]any{{"Ana", "The ferry is booked"}, {"Cy", "Lunch at noon"}} {
		equal(t, "added", importFile(t, m, writeFile(t, "log.csv", fmt.Sprintf(rows, said...)), lacemem.ImportOptions{}, importer.Options{Source: "S"}), "1 new")
	}
}

func writeFolder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	}
	return dir
}

func TestANewNameInSlackMakesNoNewMessages(t *testing.T) {
	for texts, want := range map[string]string{
		"1<@U2> hunter22|2thanks|1<@U2> lunch?|2sure": "2 present, 1 forgotten, 1 edited",
		"1<@U2> hunter22|1<@U2> to do":                "1 forgotten, 1 edited",
		"2hunter22|2one|2two":                         "2 present, 1 forgotten",
	} {
		m, day := newMemory(t), ""
		for i, text := range strings.Split(texts, "|") {
			day += fmt.Sprintf(`{"type":"message","user":"U%c","text":%q,"ts":"%d.000100"}`, text[0], text[1:], 1710410407+60*i)
		}
		export := func(name string) string {
			users := `[{"id":"U1","real_name":"Tom"},{"id":"U2","real_name":"` + name + `"}]`
			return importFile(t, m, writeFolder(t, map[string]string{"users.json": users, "general/2024-03-14.json": day}), lacemem.ImportOptions{})
		}
		export("Ana")
		must(t, m.Forget(t.Context(), turnSaying(t, m, "hunter22").ID))
		equal(t, texts, export("Ana Ruiz"), want)
	}
}

func TestAFriendInAnotherChatIsNotJoinedToTheUser(t *testing.T) {
	const ana, football = "WhatsApp Chat with Ana.txt", "WhatsApp Chat with Football.txt"
	files := map[string]string{
		ana:      "15/03/2024, 09:00 - Ana: hello\n15/03/2024, 09:01 - Tom Smit: I live in Ghent",
		football: "16/03/2024, 09:00 - Tom: I work at Philips\n16/03/2024, 09:01 - Ben: nice",
	}
	for _, paths := range [][]string{{ana, football, football}, {"."}} {
		m, dir := newMemory(t), writeFolder(t, files)
		for _, path := range paths {
			must(t, m.SetUser(t.Context(), "Tom"))
			importFile(t, m, filepath.Join(dir, path), lacemem.ImportOptions{User: "Tom"})
		}
		user, err := m.User(t.Context())
		must(t, err)
		equal(t, "the user and the friend", []string{user, turnSaying(t, m, "Philips").Speaker}, []string{"Tom Smit", "Tom"})
	}
}

func TestAnOldExportUndoesNoSplitOrRename(t *testing.T) {
	m := newMemory(t)
	const family = "13/05/2025, 18:00 - Bobby: I keep bees.\n13/05/2025, 18:01 - Ana: I row.\n13/05/2025, 18:02 - Mum: I sing."
	importText(t, m, "family.txt", family)
	must(t, errors.Join(m.Alias(t.Context(), "Rob", "Bobby"), m.Alias(t.Context(), "Linda", "Mum")))
	state, err := m.Store().State(t.Context())
	must(t, errors.Join(err, m.Store().Split(t.Context(), "Bobby"), m.Alias(t.Context(), "Lin", "Linda")))
	old := writeFile(t, "family.txt", strings.NewReplacer("Bobby", "Rob", "Mum", "Linda").Replace(family))
	equal(t, "outcomes", importFile(t, m, old, lacemem.ImportOptions{State: state}), "3 present")
	speakers, err := m.Speakers(t.Context())
	must(t, err)
	equal(t, "speakers", speakers, []string{"Ana", "Bobby", "Lin"})

	other := newMemory(t)
	importText(t, other, "family.txt", family)
	importFile(t, other, writeFile(t, "news.txt", "20/05/2025, 18:00 - Ana: I swim now."), lacemem.ImportOptions{State: state})
	equal(t, "a newer export's name", turnSaying(t, other, "bees").Speaker, "Rob")
}

func TestAnAliasCostsNoAnswer(t *testing.T) {
	m := open(t, newPath(t), withDefaults(t))
	importFile(t, m, writeFile(t, "family.txt", `13/03/2024, 09:12 - Mum: hello all
13/03/2024, 09:13 - May: I keep bees
13/03/2024, 09:14 - Bobby: morning
14/03/2024, 09:12 - Ana: My Mum lives in Porto.
15/03/2024, 09:14 - Tom: My Mum is allergic to peanuts.
16/03/2024, 09:14 - Tom: The dentist appointment is on 12 May.
22/03/2024, 11:14 - Ana: Uncle Bobby lives in Delft.
24/03/2024, 11:14 - Ana: @Bobby owes me 40 euros
`), lacemem.ImportOptions{User: "Tom"})
	for alias, person := range map[string]string{"Mum": "Linda Peeters", "May": "Mei Chen", "Bobby": "Robert Smit"} {
		must(t, m.Alias(t.Context(), person, alias))
	}
	for question, want := range map[string]string{
		"Where does Ana's Mum live?": "Porto", "What is my Mum allergic to?": "peanuts", "What is on 12 May?": "dentist", "What does May keep?": "bees",
		"Where does Bobby live?": "Delft", "How much does Bobby owe Ana?": "40",
	} {
		if a := ask(t, m, question); !strings.Contains(a.Text, want) {
			t.Errorf("%s got %q, want %q", question, a.Text, want)
		}
	}
}
