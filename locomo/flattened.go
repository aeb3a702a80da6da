package locomo

import (
	"bytes"
	"strconv"

	"github.com/evimem-go/evimem/datasets"
)

// flattened recognises mem0's locomo10_rag.json: an object keyed by each
// sample's position in the published file, with the turns in one list.
func flattened(root node) (object, bool) {
	o, err := root.object(kindObject)
	if err != nil || len(o.keys) == 0 {
		return o, false
	}
	first, err := o.get(o.keys[0]).object(kindObject)
	return o, err == nil && first.get("conversation").kind() == kindList
}

func parseFlattened(root object) (datasets.File, error) {
	file := datasets.File{Warnings: []string{
		"this is mem0's flattened form of LoCoMo: it has no image captions, and turn ids were rebuilt from the timestamps, so scores will differ from those on locomo10.json",
	}}
	for _, key := range root.keys {
		position, err := strconv.Atoi(key)
		if err != nil || position < 0 || position >= len(publishedOrder) || strconv.Itoa(position) != key {
			return datasets.File{}, root.get(key).errorf("the flattened form is keyed by position in locomo10.json, from 0 to %d", len(publishedOrder)-1)
		}
		o, err := root.get(key).object("an object with conversation and question")
		if err != nil {
			return datasets.File{}, err
		}
		sessions, err := splitByTimestamp(o.get("conversation"))
		if err != nil {
			return datasets.File{}, err
		}
		sample := datasets.Sample{ID: publishedOrder[position]}
		if sample.Turns, err = parseSessions(o.get("conversation"), sessions); err != nil {
			return datasets.File{}, err
		}
		if sample.Cases, err = parseCases(o.get("question"), sample); err != nil {
			return datasets.File{}, err
		}
		file.Samples = append(file.Samples, sample)
	}
	return file, nil
}

// splitByTimestamp starts a session wherever the timestamp changes.
func splitByTimestamp(conversation node) ([]session, error) {
	turns, err := conversation.list("a list of turns")
	if err != nil {
		return nil, err
	}
	var sessions []session
	for _, n := range turns {
		turn, err := n.object("an object with timestamp, speaker and text")
		if err != nil {
			return nil, err
		}
		date, count := turn.get("timestamp"), len(sessions)
		if count == 0 || !bytes.Equal(sessions[count-1].date.raw, date.raw) {
			sessions = append(sessions, session{name: "session_" + strconv.Itoa(count+1), number: count + 1, date: date})
		}
		last := &sessions[len(sessions)-1]
		last.turns = append(last.turns, n)
	}
	return sessions, nil
}
