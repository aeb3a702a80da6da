package locomo

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/textfile"
	"github.com/evimem-go/evimem/memory"
)

func parse(text []byte) (datasets.File, error) {
	values, err := textfile.JSONValues(text)
	if err != nil {
		return datasets.File{}, err
	}
	if len(values) == 0 {
		return datasets.File{}, errors.New("the file is empty")
	}
	var nodes []node
	switch root := (node{raw: values[0].JSON}); {
	case len(values) > 1:
		for _, v := range values {
			nodes = append(nodes, node{fmt.Sprintf("line %d", v.Line), v.JSON})
		}
	case root.kind() == kindObject:
		if o, ok := flattened(root); ok {
			return parseFlattened(o)
		}
		nodes = []node{root}
	default:
		if nodes, err = root.list("a list of conversations"); err != nil {
			return datasets.File{}, err
		}
		if len(nodes) == 0 {
			return datasets.File{}, root.errorf("the list holds no conversations")
		}
	}

	var file datasets.File
	seen := map[string]string{}
	for _, n := range nodes {
		sample, err := parseSample(n)
		if err != nil {
			return datasets.File{}, err
		}
		// Ids name files, and some file systems ignore case.
		key := strings.ToLower(sample.ID)
		if first, ok := seen[key]; ok {
			return datasets.File{}, n.errorf("the sample_id %q is already used at %s", sample.ID, first)
		}
		seen[key] = n.path
		file.Samples = append(file.Samples, sample)
	}
	return file, nil
}

// safeID matches what can be part of a file name, a question id and a
// comma-separated flag, on any system.
var safeID = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_ .+@-]{0,99}$`)

func parseSample(n node) (datasets.Sample, error) {
	var sample datasets.Sample
	o, err := n.object("an object with sample_id, conversation and qa")
	if err != nil {
		return sample, err
	}
	id := o.get("sample_id")
	if id.absent() {
		return sample, n.errorf("expected sample_id, conversation and qa, found the keys %.100q", strings.Join(o.keys, ", "))
	}
	if sample.ID, err = id.required(); err != nil {
		return sample, err
	}
	if !safeID.MatchString(sample.ID) || strings.Contains(sample.ID, "..") {
		return sample, id.errorf("%.60q cannot be part of a file name: use up to 100 letters, digits, - and _", sample.ID)
	}
	if sample.Turns, err = parseConversation(o.get("conversation")); err != nil {
		return sample, err
	}
	sample.Cases, err = parseCases(o.get("qa"), sample)
	return sample, err
}

var sessionKey = regexp.MustCompile(`^session_(\d{1,9})$`)

// A session is a list of turns with its date, both still unread.
type session struct {
	name   string
	number int
	date   node
	turns  []node
}

func parseConversation(n node) ([]memory.Turn, error) {
	o, err := n.object("an object with session_1, session_1_date_time and so on")
	if err != nil {
		return nil, err
	}
	var sessions []session
	for _, key := range o.keys {
		match := sessionKey.FindStringSubmatch(key)
		if match == nil && o.get(key).kind() == kindList && strings.HasPrefix(key, "session") {
			return nil, o.get(key).errorf("a session must be named session_1, session_2 and so on")
		}
		if match == nil || o.get(key).absent() {
			continue
		}
		s := session{name: key, number: number(match[1]), date: o.get(key + "_date_time")}
		if s.turns, err = o.get(key).list("a list of turns"); err != nil {
			return nil, err
		}
		sessions = append(sessions, s)
	}
	slices.SortStableFunc(sessions, func(a, b session) int { return cmp.Compare(a.number, b.number) })
	return parseSessions(n, sessions)
}

func parseSessions(conversation node, sessions []session) ([]memory.Turn, error) {
	times, err := sessionTimes(sessions)
	if err != nil {
		return nil, err
	}
	var turns []memory.Turn
	seen := map[string]string{}
	for i, s := range sessions {
		for position, n := range s.turns {
			turn, err := parseTurn(n)
			if err != nil {
				return nil, err
			}
			turn.ID = cmp.Or(turn.ID, fmt.Sprintf("D%d:%d", s.number, position+1))
			turn.Session, turn.At = s.name, times[i]
			if first, ok := seen[turn.ID]; ok {
				return nil, n.errorf("the dia_id %.60q is already used at %s", turn.ID, first)
			}
			seen[turn.ID] = n.path
			turns = append(turns, turn)
		}
	}
	if len(turns) == 0 {
		return nil, conversation.errorf("no turns: expected lists named session_1, session_2 and so on")
	}
	return turns, nil
}

func parseTurn(n node) (memory.Turn, error) {
	o, err := n.object("an object with speaker, dia_id and text")
	if err != nil {
		return memory.Turn{}, err
	}
	id, idErr := o.get("dia_id").optional()
	speaker, speakerErr := o.get("speaker").required()
	captions, captionErr := o.get("blip_caption").scalars()
	text, textErr := o.get("text").scalar()
	if o.get("text").absent() && len(captions) > 0 {
		textErr = nil // an image sent without words
	}
	turn := memory.Turn{ID: strings.TrimSpace(id), Speaker: speaker, Text: text, Caption: strings.Join(captions, "; ")}
	return turn, cmp.Or(idErr, speakerErr, captionErr, textErr)
}

// number reads digits that a pattern has matched.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
