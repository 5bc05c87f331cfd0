package jsonc

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Node is a JSON value, or as much of one as has been typed. Its methods
// accept nil, so that a path can be followed without checks.
type Node struct {
	Token
	Text    string // of a string, unquoted, or of a word
	Members []Member
	Items   []*Node
	Parent  *Node
}

// A Member is a key of an object and, once typed, its colon and value.
type Member struct {
	Key, Value   *Node
	Colon, Comma int // offsets; 0 if absent
}

// Is reports whether n is of a kind.
func (n *Node) Is(kind byte) bool { return n != nil && n.Kind == kind }

// Get returns the value of a key, or nil.
func (n *Node) Get(key string) *Node {
	if n != nil {
		for _, m := range n.Members {
			if m.Key.Text == key {
				return m.Value
			}
		}
	}
	return nil
}

// Str returns the text of a string, or "".
func (n *Node) Str() string {
	if n.Is(KindString) {
		return n.Text
	}
	return ""
}

// Fields returns the members of an object.
func (n *Node) Fields() []Member {
	if n == nil {
		return nil
	}
	return n.Members
}

// Elements returns the items of an array.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// A scanner reads JSON with comments, and makes what sense it can of a text in
// the middle of being typed. It reports no errors: that is for [Parse].
type scanner struct {
	text     string
	token    Token // the next one
	comments []Span
	objects  int // how many are open
	arrays   int
}

// Scan returns the first value in text, or nil, and the comments up to its end.
func Scan(text string) (*Node, []Span) {
	s := &scanner{text: text, token: Token{Span: Span{End: start(text)}}}
	s.advance()
	root := s.value(nil)
	return root, s.comments
}

// advance returns the next token and reads the one after it.
func (s *scanner) advance() Token {
	passed := s.token
	for s.token = tokenAfter(s.text, passed.End); s.token.Kind == KindComment; s.token = tokenAfter(s.text, s.token.End) {
		s.comments = append(s.comments, s.token.Span)
	}
	return passed
}

// unquote leaves a string as it is typed if it has a bad escape.
func unquote(quoted string, closed bool) string {
	if !closed {
		return quoted[1:]
	}
	if strings.Contains(quoted, `\`) {
		if text, err := jsontext.AppendUnquote(nil, []byte(quoted)); err == nil {
			return string(text)
		}
	}
	return quoted[1 : len(quoted)-1]
}

// value returns nil, and reads nothing, if no value comes next.
func (s *scanner) value(parent *Node) *Node {
	kind := s.token.Kind
	if kind != KindString && kind != KindWord && kind != KindObject && kind != KindArray {
		return nil
	}
	n := &Node{Token: s.advance(), Parent: parent}
	switch {
	case kind == KindWord:
		n.Text = s.text[n.Start:n.End]
	case kind == KindString:
		n.Text = unquote(s.text[n.Start:n.End], n.Closed)
	case s.objects+s.arrays >= MaxDepth:
	case kind == KindObject:
		s.objects++
		s.readMembers(n)
		s.objects--
	case kind == KindArray:
		s.arrays++
		s.readItems(n)
		s.arrays--
	}
	return n
}

func (s *scanner) readMembers(object *Node) {
	for {
		switch kind := s.token.Kind; {
		// A brace where a key belongs begins the array's next item: this one lacks its end.
		case kind == '}' || kind == kindEnd || (kind == ']' || kind == KindObject) && s.arrays > 0:
			s.finish(object, '}')
			return
		case kind == KindString || kind == KindWord:
			m := Member{Key: s.value(object)}
			if s.token.Kind == ':' {
				m.Colon = s.advance().Start
				if !s.atKey() {
					m.Value = s.value(object)
				}
			}
			if s.token.Kind == ',' {
				m.Comma = s.advance().Start
			}
			object.Members = append(object.Members, m)
		default:
			s.advance()
		}
	}
}

func (s *scanner) readItems(array *Node) {
	for {
		if kind := s.token.Kind; kind == ']' || kind == kindEnd || (kind == '}' || s.atKey()) && s.objects > 0 {
			s.finish(array, ']')
			return
		}
		if item := s.value(array); item != nil {
			array.Items = append(array.Items, item)
		} else {
			s.advance()
		}
	}
}

// atKey reports whether the next token is a string that a colon follows.
func (s *scanner) atKey() bool {
	return s.token.Kind == KindString && strings.HasPrefix(strings.TrimLeft(s.text[s.token.End:], " \t"), ":")
}

func (s *scanner) finish(container *Node, bracket byte) {
	container.End = s.token.Start
	if container.Closed = s.token.Kind == bracket; container.Closed {
		container.End = s.advance().End
	}
}

// A Place is where in the tree an offset falls.
type Place struct {
	Container *Node   // the innermost object or array; nil outside the root
	Member    *Member // of an object: the one whose key or value is here
	InValue   bool    // a value belongs here, and not a key
	Token     *Node   // the string or word here, if any
}

// Locate returns the place of offset in the tree.
func Locate(root *Node, offset int) Place {
	var at Place
	for next := root; next != nil; {
		if next.Kind == KindString || next.Kind == KindWord {
			if next.Touches(offset) {
				at.Token = next
			}
			break
		}
		if offset <= next.Start || offset > next.End || offset == next.End && next.Closed {
			break
		}
		at, next = descend(next, offset)
	}
	return at
}

// descend returns the place of offset in container, and the child that may hold it.
func descend(container *Node, offset int) (at Place, child *Node) {
	at = Place{Container: container, InValue: container.Kind == KindArray}
	for _, item := range container.Items {
		if item.Start <= offset {
			child = item
		}
	}
	for i := range container.Members {
		switch m := &container.Members[i]; {
		case m.Key.Start > offset:
		case offset <= m.Key.End:
			at.Member, at.InValue, child = m, false, m.Key
		case m.Colon != 0 && offset > m.Colon && (m.Comma == 0 || offset <= m.Comma) && (m.Value == nil || offset <= m.Value.End):
			at.Member, at.InValue, child = m, true, m.Value
		}
	}
	return at, child
}
