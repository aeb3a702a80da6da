package asking

import "testing"

func TestSubject(t *testing.T) {
	friends, chat := []string{"Ann", "Bo"}, []string{"user", "assistant"}
	for _, c := range []struct {
		text, asker string
		speakers    []string
		want        string
	}{
		{"Where do I live?", "Ann", friends, "Ann"},
		{"Where do I live?", "", friends, ""},
		{"Where do I live?", "Cy", friends, ""},
		{"Where is the party?", "Ann", friends, ""},
		{"Where does Bo live?", "Ann", friends, "Bo"},
		{"What did I tell Bo?", "Ann", friends, "Ann"},
		{"What did Bo tell me?", "Ann", friends, "Bo"},
		{"Where is the party?", "user", chat, "user"},
		{"Can you suggest a book?", "user", chat, "user"},
		{"Who is my teaching assistant?", "user", chat, "user"},
		{"Which book did you suggest?", "user", chat, "assistant"},
		{"Name the glue that you once mentioned.", "user", chat, "assistant"},
		{"What did the assistant say about glue?", "user", chat, "assistant"},
	} {
		if got := About(c.text, c.asker, c.speakers).Subject; got != c.want {
			t.Errorf("%s asks %q: got %q, want %q", c.asker, c.text, got, c.want)
		}
	}
}

func TestVersionOf(t *testing.T) {
	for text, want := range map[string]Version{
		"Where do I live?":                      Latest,
		"Where does Bo live now?":               Latest,
		"Where does Bo live?":                   Any,
		"Where did I live before?":              Earlier,
		"Where did I use to live?":              Earlier,
		"What was my previous job?":             Earlier,
		"What did I use to clean the oven?":     Any,
		"Where did Bo live before the wedding?": Any,
		"Where have I lived?":                   Any,
		"":                                      Any,
	} {
		if got := VersionOf(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}
