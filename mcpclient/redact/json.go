package redact

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
)

// JSON masks members that are secret by name, the value of a pair that names a
// secret, and secrets inside strings. All else keeps its order and spelling. A
// value that is not JSON is masked whole.
func JSON(value jsontext.Value) jsontext.Value {
	edits, ok := findEdits(value)
	if !ok {
		return jsontext.Value(`"` + Mask + `"`)
	}
	out := make(jsontext.Value, 0, len(value))
	copied := 0
	for _, e := range edits {
		out, _ = jsontext.AppendQuote(append(out, value[copied:e.start]...), e.text) // invalid UTF-8 is replaced, which will do
		copied = e.end
	}
	return append(out, value[copied:]...)
}

// An edit puts a string in the place of a JSON value or key.
type edit struct {
	start, end int
	text       string
	path       []string
}

// findEdits returns edits in order and without overlaps, or false if value is not JSON.
func findEdits(value jsontext.Value) ([]edit, bool) {
	w := walker{in: jsontext.NewDecoder(bytes.NewBuffer(value), rawjson.Verbatim)}
	_, err := w.value()
	if _, after := w.in.ReadToken(); err != nil || !errors.Is(after, io.EOF) {
		return nil, false
	}
	// An edit of a whole value swallows those inside it. Of two with one start, the later holds.
	slices.SortStableFunc(w.edits, func(a, b edit) int { return a.start - b.start })
	var edits []edit
	covered := 0
	for i, e := range w.edits {
		if e.start >= covered && (i+1 == len(w.edits) || w.edits[i+1].start != e.start) {
			edits, covered = append(edits, e), e.end
		}
	}
	return edits, true
}

type walker struct {
	in    *jsontext.Decoder
	path  []string
	edits []edit
}

// A place is a member, and where its value stands in the text.
type place struct {
	member
	start, end int
}

func (w *walker) replace(at place, text string, below ...string) {
	w.edits = append(w.edits, edit{at.start, at.end, text, slices.Concat(w.path, below)})
}

func (w *walker) value() (at place, err error) {
	if at.kind = w.in.PeekKind(); at.kind != '{' && at.kind != '[' {
		if at, err = w.scalar(); at.kind == '"' && err == nil {
			if masked := inString(at.text); masked != at.text {
				w.replace(at, masked)
			}
		}
		return at, err
	}
	_, err = w.in.ReadToken()
	at.start = w.offset() - 1
	if at.kind == '{' && err == nil {
		err = w.members()
	}
	if at.kind == '[' && err == nil {
		err = w.items()
	}
	if err == nil {
		_, err = w.in.ReadToken()
	}
	at.end = w.offset()
	return at, err
}

func (w *walker) scalar() (at place, err error) {
	raw, err := w.in.ReadValue()
	at.kind, at.start, at.end = raw.Kind(), w.offset()-len(raw), w.offset()
	if at.kind == '"' && err == nil {
		unquoted, _ := jsontext.AppendUnquote(nil, raw) // invalid UTF-8 is replaced, which will do
		at.text = string(unquoted)
	} else if at.kind == '0' {
		at.text = string(raw)
	}
	return at, err
}

func (w *walker) child(name string) (place, error) {
	w.path = append(w.path, name)
	at, err := w.value()
	w.path, at.name = w.path[:len(w.path)-1], name
	return at, err
}

// inString redacts the text of a string, which in a payload is often JSON itself.
func inString(text string) string {
	if text != "" && (text[0] == '{' || text[0] == '[' || text[0] <= ' ') {
		if inner := jsontext.Value(text); (inner.Kind() == '{' || inner.Kind() == '[') && inner.IsValid() {
			return string(JSON(inner))
		}
	}
	return Text(text)
}

func (w *walker) members() error {
	// An object has few of each, unless it repeats them, and then the first are enough to hide by.
	const maxPairNames = 16
	var pairNames, pairValues []place
	for w.in.PeekKind() != '}' {
		key, err := w.scalar()
		if err != nil {
			return err
		}
		if masked := Text(key.text); masked != key.text {
			w.replace(key, masked, key.text)
		}
		at, err := w.child(key.text)
		switch {
		case err != nil:
			return err
		case hides(at.name, at.leaf):
			w.replace(at, Mask, at.name)
		case IsPairValue(at.name), at.kind == '"' && IsPairText(at.name):
			pairValues = append(pairValues, at)
		case IsPairName(at.name) && len(pairNames) < maxPairNames:
			pairNames = append(pairNames, at)
		}
	}
	for _, value := range pairValues {
		if slices.ContainsFunc(pairNames, func(name place) bool { return name.marks(value.member) }) {
			w.replace(value, Mask, value.name)
		}
	}
	return nil
}

func (w *walker) items() error {
	var holder string
	outer, _ := w.in.StackIndex(w.in.StackDepth() - 1)
	if outer == '{' {
		holder = w.path[len(w.path)-1]
	}
	var before place
	for i := 0; w.in.PeekKind() != ']'; i++ {
		at, err := w.child(strconv.Itoa(i))
		if err != nil {
			return err
		}
		isPair := i == 1 && w.in.PeekKind() == ']'
		if before.kind == '"' && hidesItem(before.text, at.leaf, arrayPlace{holder, isPair, isPair && outer == '['}) {
			w.replace(at, Mask, at.name)
			at = place{} // a value names nothing
		}
		before = at
	}
	return nil
}

func (w *walker) offset() int { return int(w.in.InputOffset()) }
