package locomo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// A node is a JSON value that knows where it stands, for error messages.
type node struct {
	path string
	raw  json.RawMessage // nil if the value is absent
}

func (n node) errorf(format string, args ...any) error {
	where := strings.TrimPrefix(n.path, ".")
	if where == "" {
		where = "the top level"
	}
	return fmt.Errorf("not LoCoMo at %s: %w", where, fmt.Errorf(format, args...))
}

// The kinds of JSON value, as a message names them.
const (
	kindAbsent = "nothing"
	kindObject = "an object"
	kindList   = "a list"
	kindText   = "text"
	kindBool   = "true or false"
	kindNumber = "a number"
)

func (n node) kind() string {
	if len(n.raw) == 0 {
		return kindAbsent
	}
	switch n.raw[0] {
	case 'n':
		return kindAbsent
	case '{':
		return kindObject
	case '[':
		return kindList
	case '"':
		return kindText
	case 't', 'f':
		return kindBool
	}
	return kindNumber
}

func (n node) absent() bool { return n.kind() == kindAbsent }

func (n node) expected(what string) error {
	return n.errorf("expected %s, found %s", what, n.kind())
}

// scalar returns text as it is and a number as it is written.
func (n node) scalar() (string, error) {
	switch n.kind() {
	case kindNumber, kindBool:
		return string(n.raw), nil
	case kindText:
		var s string
		err := json.Unmarshal(n.raw, &s)
		return s, err
	}
	return "", n.expected(kindText)
}

// optional is scalar, with "" for an absent value.
func (n node) optional() (string, error) {
	if n.absent() {
		return "", nil
	}
	return n.scalar()
}

// required is scalar without surrounding space, and never blank.
func (n node) required() (string, error) {
	s, err := n.scalar()
	if s = strings.TrimSpace(s); err == nil && s == "" {
		err = n.errorf("must not be blank")
	}
	return s, err
}

// scalars reads a list of scalars, a lone one, or nothing.
func (n node) scalars() ([]string, error) {
	if n.absent() {
		return nil, nil
	}
	items := []node{n}
	if n.kind() == kindList {
		var err error
		if items, err = n.list("a list"); err != nil {
			return nil, err
		}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var err error
		if texts[i], err = item.optional(); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func (n node) list(what string) ([]node, error) {
	if n.kind() != kindList {
		return nil, n.expected(what)
	}
	var raws []json.RawMessage
	if err := json.Unmarshal(n.raw, &raws); err != nil {
		return nil, n.errorf("%w", err)
	}
	items := make([]node, len(raws))
	for i, raw := range raws {
		items[i] = node{fmt.Sprintf("%s[%d]", n.path, i), raw}
	}
	return items, nil
}

// An object is a node with its members, which it keeps in the file's order.
type object struct {
	node
	keys    []string
	members map[string]json.RawMessage
}

// object refuses a repeated key, where decoding into a map would drop a value.
func (n node) object(what string) (object, error) {
	if n.kind() != kindObject {
		return object{}, n.expected(what)
	}
	o := object{node: n, members: map[string]json.RawMessage{}}
	decoder := json.NewDecoder(bytes.NewReader(n.raw))
	if _, err := decoder.Token(); err != nil {
		return object{}, n.errorf("%w", err)
	}
	for decoder.More() {
		token, err := decoder.Token()
		var raw json.RawMessage
		if err == nil {
			err = decoder.Decode(&raw)
		}
		if err != nil {
			return object{}, n.errorf("%w", err)
		}
		key := strings.ToLower(strings.TrimSpace(fmt.Sprint(token)))
		if _, repeated := o.members[key]; repeated {
			return object{}, n.errorf("the key %.60q occurs twice", key)
		}
		o.keys, o.members[key] = append(o.keys, key), raw
	}
	return o, nil
}

func (o object) get(key string) node {
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' }) {
		return node{fmt.Sprintf("%s[%q]", o.path, key), o.members[key]}
	}
	return node{o.path + "." + key, o.members[key]}
}
