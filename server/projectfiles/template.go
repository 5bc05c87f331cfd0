package projectfiles

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/jsonc"
)

// The markers are {"$env": "NAME"}, and {"$keep": true} for a value that is left as the
// service has it. In a view, {"$env": ""} stands for a secret that a file spells out.
const (
	envKey  = "$env"
	keepKey = "$keep"
)

var keepMarker = jsontext.Value(`{"$keep":true}`)

// A template is a value of the files, or a base, with its slots found.
type template struct {
	text  string
	root  *jsonc.Node
	slots []*slot // in the order of the text
	// holders has each slot's node, and with nil each node above one.
	holders map[*jsonc.Node]*slot
}

// A slot is a place whose value is kept out of bases and plans.
type slot struct {
	node *jsonc.Node
	// path ends at the first array on the way, since an array is compared as one value.
	path    rawjson.Path
	inArray bool

	keep     bool
	variable string // "" for a secret that is spelled out
	// value is what to store. It is nil until the environment is read.
	value jsontext.Value
	// theirs is what the service has in this place.
	theirs jsontext.Value
	fault  string
}

func parseTemplate(value jsontext.Value) *template {
	t := &template{text: strings.TrimSpace(string(value)), holders: map[*jsonc.Node]*slot{}}
	if value != nil {
		t.root, _ = jsonc.Scan(t.text)
		t.findSlots(t.root, nil, false, secretsIn(value))
	}
	return t
}

// withText returns a template of another value, with the variables that t has read. t may be nil.
func (t *template) withText(value jsontext.Value) *template {
	next := parseTemplate(value)
	if t == nil {
		return next
	}
	variables := map[string]jsontext.Value{}
	for _, s := range t.slots {
		variables[s.variable] = s.value
	}
	for _, s := range next.slots {
		if s.variable != "" {
			s.value = variables[s.variable]
		}
	}
	return next
}

func secretsIn(value jsontext.Value) *rawjson.PathSet {
	var paths []rawjson.Path
	for _, path := range redact.Paths(value) {
		paths = append(paths, path)
	}
	return rawjson.NewPathSet(paths)
}

func (t *template) findSlots(n *jsonc.Node, path rawjson.Path, inArray bool, secrets *rawjson.PathSet) {
	s := slot{node: n, inArray: inArray}
	switch {
	case isMarker(n):
		s.readMarker()
	case n.Is(jsonc.KindObject):
		for _, m := range n.Members {
			t.findSlots(m.Value, extend(path, m.Key.Text, inArray), inArray, secrets.Child(m.Key.Text))
		}
		return
	case n.Is(jsonc.KindArray):
		for i, item := range n.Items {
			t.findSlots(item, path, true, secrets.Child(strconv.Itoa(i)))
		}
		return
	case isMask(n, t.text):
		s.fault = `It holds what looks like a mask, which would replace the real value. Write {"$keep": true} to leave that alone.`
	case secrets.IsWhole():
		s.value = t.raw(n)
	default:
		return
	}
	s.path = slices.Clone(path)
	t.slots, t.holders[n] = append(t.slots, &s), &s
	for above := n.Parent; above != nil && !t.holds(above); above = above.Parent {
		t.holders[above] = nil
	}
}

// extend leaves the path as it is inside an array. The result shares its memory.
func extend(path rawjson.Path, key string, inArray bool) rawjson.Path {
	if inArray {
		return path
	}
	return append(path, key)
}

func isMarker(n *jsonc.Node) bool { return n.Get(envKey) != nil || n.Get(keepKey) != nil }

func isMask(n *jsonc.Node, text string) bool {
	return n.Is(jsonc.KindString) && strings.ContainsAny(n.Text, "*•[]<>") && changes.LooksMasked(jsontext.Value(text[n.Start:n.End]))
}

// isObject reports whether value is an object, and no marker.
func isObject(value jsontext.Value) bool {
	if value.Kind() != '{' {
		return false
	}
	for key := range rawjson.Members(value) {
		return key != envKey && key != keepKey // a valid marker has only this one
	}
	return true
}

func (s *slot) readMarker() {
	s.keep, s.variable = s.node.Get(keepKey) != nil, s.node.Get(envKey).Str()
	isName := s.variable != "" && !strings.ContainsFunc(s.variable, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	switch keep := s.node.Get(keepKey); {
	case len(s.node.Members) > 1, s.keep && (!keep.Is(jsonc.KindWord) || keep.Text != "true"), !s.keep && !isName:
		s.fault = `Write {"$env": "NAME"} or {"$keep": true}, with nothing else in the object. NAME is made of letters, digits and _.`
	case s.node.Parent == nil:
		s.fault = "A whole file cannot be a marker."
	case strings.HasPrefix(strings.ToUpper(s.variable), "AGENTSTACK_"):
		s.fault = "A variable that starts with AGENTSTACK_ cannot be used, since it may hold your credential."
	}
}

func (t *template) raw(n *jsonc.Node) jsontext.Value { return jsontext.Value(t.text[n.Start:n.End]) }

func (t *template) holds(n *jsonc.Node) bool {
	_, found := t.holders[n]
	return found
}

// fill returns the value with each slot replaced. One that gets nil, which must be in no array, is left out.
func (t *template) fill(with func(*slot) jsontext.Value) jsontext.Value {
	if t.root == nil {
		return nil
	}
	var edits []jsonc.Edit
	var omitted []rawjson.Path
	for _, s := range t.slots {
		if value := with(s); value == nil {
			omitted = append(omitted, s.path)
		} else {
			edits = append(edits, jsonc.Edit{Span: s.node.Span, Text: string(value)})
		}
	}
	return without(jsontext.Value(jsonc.Splice(t.text, edits)), omitted)
}

// view returns the value as it is compared and kept as a base.
func (t *template) view() jsontext.Value { return t.fill((*slot).marker) }

// marker is nil for a value that is kept, unless an array needs something in its place.
func (s *slot) marker() jsontext.Value {
	switch {
	case !s.keep:
		return rawjson.Object(rawjson.Member{Key: envKey, Value: rawjson.Quote(s.variable)})
	case s.inArray:
		return keepMarker
	}
	return nil
}

func (s *slot) isSpelledOut() bool { return !s.keep && s.variable == "" }

// isLeftOut reports whether views have nothing in the slot's place.
func (s *slot) isLeftOut() bool { return s.keep && !s.inArray }

// paths returns those of the slots that pass a test.
func (t *template) paths(pass func(*slot) bool) (paths []rawjson.Path) {
	for _, s := range t.slots {
		if pass(s) {
			paths = append(paths, s.path)
		}
	}
	return paths
}

// writable returns a view as a file may hold it. A secret that was spelled out there is not known any more.
func writable(view jsontext.Value) jsontext.Value {
	if !strings.Contains(string(view), envKey) {
		return view
	}
	return parseTemplate(view).fill(func(s *slot) jsontext.Value {
		if s.variable == "" {
			return keepMarker
		}
		return s.marker()
	})
}

// readable returns a view with its markers as words, for a plan.
func readable(view jsontext.Value) jsontext.Value {
	if !strings.Contains(string(view), `"$`) {
		return view
	}
	return parseTemplate(view).fill(func(s *slot) jsontext.Value {
		if s.variable == "" {
			return rawjson.Quote(redact.Mask)
		}
		return rawjson.Quote("$" + s.variable)
	})
}
