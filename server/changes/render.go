package changes

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
)

const (
	linesInMessage  = 12
	pathsInSentence = 8
	maxValueLength  = 100
	// maxNarrowing bounds how deep Lines looks into a value, since each level reads it again.
	maxNarrowing = 8
)

// A Line shows one difference. Its text is safe to show: it is on one line, and holds no secret.
type Line struct {
	Change *Change
	Op     Op
	// Path may lead on from the change's into an array. It is "" for a whole record.
	Path string
	// Old and New are JSON, cut to a readable length. Theirs is set only for a conflict.
	Old, New, Theirs string
}

// String writes the line as in `~ theme: "dark" → "light"`.
func (l Line) String() string {
	path := cmp.Or(l.Path, l.Change.label())
	switch {
	case l.Change.State == Conflict:
		return fmt.Sprintf("! %s: base %s, mine %s, theirs %s", path, cmp.Or(l.Old, "absent"), cmp.Or(l.New, "deleted"), cmp.Or(l.Theirs, "deleted"))
	case l.Op == Add:
		return fmt.Sprintf("+ %s: %s", path, l.New)
	case l.Op == Delete:
		return fmt.Sprintf("- %s: %s", path, l.Old)
	}
	return fmt.Sprintf("~ %s: %s → %s", path, l.Old, l.New)
}

// Lines shows a change. One in an array is narrowed to the items that differ.
func (c *Change) Lines() []Line {
	base, mine := c.shown(c.Base), c.shown(c.Mine)
	if c.overwrites {
		base = c.shown(c.Theirs)
	}
	if c.State == Conflict {
		line := Line{Change: c, Op: c.Op(), Path: pathName(c.Path)}
		line.Old, line.New = excerpts(base, mine)
		_, line.Theirs = excerpts(base, c.shown(c.Theirs))
		return []Line{line}
	}
	return c.narrow(nil, pathName(c.Path), base, mine, 0)
}

// shown returns one of the change's values with its secrets hidden.
func (c *Change) shown(value jsontext.Value) jsontext.Value {
	if value != nil && c.Secret {
		return rawjson.Quote(redact.Mask)
	}
	return redact.NewDocument(nil).Hide(c.Path, value)
}

func (c *Change) narrow(lines []Line, path string, before, after jsontext.Value, depth int) []Line {
	count := len(lines)
	switch {
	case depth == maxNarrowing:
	case before.Kind() == '{' && after.Kind() == '{':
		for _, d := range rawjson.Diff(before, after, nil) {
			lines = c.narrow(lines, strings.TrimPrefix(path+"."+pathName(d.Path), "."), d.Before, d.After, depth+1)
		}
	case before.Kind() == '[' && after.Kind() == '[':
		align(rawjson.Items(before), rawjson.Items(after), func(index int, was, is jsontext.Value) {
			lines = c.narrow(lines, path+"["+strconv.Itoa(index)+"]", was, is, depth+1)
		})
	}
	if len(lines) > count {
		return lines
	}
	line := Line{Change: c, Op: (&Change{Base: before, Mine: after}).Op(), Path: path}
	line.Old, line.New = excerpts(before, after)
	return append(lines, line)
}

// align calls differ for each item that was added, changed or deleted, so that one new item does not
// show as a change of all that follow. It takes linear time, and so may report more than the fewest.
func align(old, now []jsontext.Value, differ func(index int, was, is jsontext.Value)) {
	for len(old) > 0 && len(now) > 0 && rawjson.Equal(old[len(old)-1], now[len(now)-1]) {
		old, now = old[:len(old)-1], now[:len(now)-1]
	}
	i := 0
	for i < min(len(old), len(now)) && rawjson.Equal(old[i], now[i]) {
		i++
	}
	lastPlaces := func(all []jsontext.Value) map[string]int {
		places := map[string]int{}
		for k := i; k < len(all); k++ {
			places[string(all[k])] = k + 1 // so that 0 means none
		}
		return places
	}
	inOld, inNow := lastPlaces(old), lastPlaces(now)
	for j := i; i < len(old) || j < len(now); {
		hasBoth := i < len(old) && j < len(now)
		oldStays, newIsKnown := hasBoth && inNow[string(old[i])] > j, hasBoth && inOld[string(now[j])] > i
		switch {
		case hasBoth && rawjson.Equal(old[i], now[j]):
			i, j = i+1, j+1
		case hasBoth && (!oldStays && !newIsKnown || len(old)-i == len(now)-j && rawjson.Equal(next(old, i), next(now, j))):
			differ(j, old[i], now[j])
			i, j = i+1, j+1
		case j == len(now) || newIsKnown && (!oldStays || len(old)-i >= len(now)-j):
			differ(i, old[i], nil)
			i++
		default:
			differ(j, nil, now[j])
			j++
		}
	}
}

func next(all []jsontext.Value, i int) jsontext.Value {
	if i+1 == len(all) {
		return nil
	}
	return all[i+1]
}

// excerpts cuts two long values to where they start to differ.
func excerpts(before, after jsontext.Value) (old, now string) {
	const context = 20
	before, after = rawjson.Compact(before.Clone()), rawjson.Compact(after.Clone())
	start := 0
	for start < min(len(before), len(after)) && before[start] == after[start] {
		start++
	}
	if start -= context; start < maxValueLength/2 || start+context == len(before) && len(before) == len(after) {
		start = 0
	}
	for start > 0 && !utf8.RuneStart(before[start]) {
		start--
	}
	cut := func(value jsontext.Value) string {
		text := mcpclient.Line(string(value[start:min(len(value), start+8*maxValueLength)]), maxValueLength)
		if start > 0 {
			return "…" + text
		}
		return text
	}
	return cut(before), cut(after)
}

// Text shows the plan's changes in up to limit lines, or with 0 in all that they need.
func (p *Plan) Text(limit int) string {
	return Text(p.In(Ready, Conflict, Saved, Unknown, Altered), limit)
}

// Text shows changes in up to limit lines, or with 0 in all that they need. Where it
// must leave some out, deletions come first, so that no other change can crowd one out.
func Text(changes []*Change, limit int) string {
	if limit > 0 && len(changes) > limit {
		changes = slices.Concat(withOp(changes, Delete), withOp(changes, Modify), withOp(changes, Add))
	}
	severalRecords := len(byRecord(changes)) > 1
	var lines []string
	for i, c := range changes {
		for _, line := range c.Lines() {
			if limit > 0 && len(lines) == limit {
				return strings.Join(append(lines, "… and more, in "+countOf(changes[i:])), "\n")
			}
			if severalRecords && line.Path != "" && !c.Ref.IsData() {
				line.Path = describe(c.Ref, c.Name) + ", " + line.Path
			}
			lines = append(lines, line.String())
		}
	}
	return strings.Join(lines, "\n")
}

// A Row is a change for programs and result documents. Its values are whole, but for their secrets.
type Row struct {
	Resource string         `json:"resource"`
	Name     string         `json:"name,omitzero"`
	Path     string         `json:"path"`
	Op       Op             `json:"op"`
	Status   string         `json:"status,omitzero"`
	Base     jsontext.Value `json:"base,omitzero"`
	Mine     jsontext.Value `json:"mine,omitzero"`
	Theirs   jsontext.Value `json:"theirs,omitzero"`
}

// Rows returns a row for each change.
func Rows(changes []*Change) []Row {
	rows := make([]Row, len(changes))
	for i, c := range changes {
		rows[i] = Row{
			redact.Text(c.Ref.Name()), redact.Text(c.Name), redact.Text(c.Path.String()), c.Op(), c.State.String(),
			c.shown(c.Base), c.shown(c.Mine), c.shown(c.Theirs),
		}
	}
	return rows
}

// Summary counts and names what changes add, change and delete, as in "changed 2 (a and b), deleted c".
func Summary(changes []*Change) string {
	var parts []string
	severalRecords := len(byRecord(changes)) > 1
	for _, kind := range []struct {
		op   Op
		word string
	}{{Add, "added"}, {Modify, "changed"}, {Delete, "deleted"}} {
		if some := withOp(changes, kind.op); len(some) == 1 {
			parts = append(parts, kind.word+" "+listOf(some, severalRecords))
		} else if len(some) > 1 {
			parts = append(parts, fmt.Sprintf("%s %d (%s)", kind.word, len(some), listOf(some, severalRecords)))
		}
	}
	return strings.Join(parts, ", ")
}

func withOp(changes []*Change, op Op) []*Change {
	return matching(changes, func(c *Change) bool { return c.Op() == op })
}

// Paths lists the dotted paths of changes, for a program. A whole record has its document's name.
func Paths(changes []*Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, redact.Text(cmp.Or(c.Path.String(), c.Ref.Name())))
	}
	return paths
}

// describe names a document or a record in a sentence.
func describe(ref resource.Ref, name string) string {
	if ref.IsData() || name == "" && ref.ID != "" {
		return ref.Title()
	}
	return "the " + ref.Kind.Noun + ` "` + mcpclient.Line(name, 80) + `"`
}

func (c *Change) label() string {
	if len(c.Path) == 0 {
		return describe(c.Ref, c.Name)
	}
	return pathName(c.Path)
}

// pathName quotes the keys that would make a dotted path ambiguous.
func pathName(path rawjson.Path) string {
	const maxKeys, maxLength = 60, 120
	keys := slices.Clone(path[:min(len(path), maxKeys+1)])
	for i, key := range keys {
		if key == "" || strings.Contains(key, ".") || strings.TrimSpace(key) != key {
			keys[i] = `"` + key + `"`
		}
	}
	return mcpclient.Line(keys.String(), maxLength)
}

// pathList names changes in a sentence.
func pathList(changes []*Change) string { return listOf(changes, len(byRecord(changes)) > 1) }

func listOf(changes []*Change, severalRecords bool) string {
	var names []string
	for _, c := range changes[:min(len(changes), pathsInSentence)] {
		name := c.label()
		if severalRecords && len(c.Path) > 0 && !c.Ref.IsData() {
			name += " of " + describe(c.Ref, c.Name)
		}
		names = append(names, name)
	}
	if len(changes) > pathsInSentence {
		names = append(names, fmt.Sprintf("%d more", len(changes)-pathsInSentence))
	}
	return english.WordSeries(names, "and")
}

// about fills format with the names of changes, or gives "" if there are none.
func about(changes []*Change, format string) string {
	if len(changes) == 0 {
		return ""
	}
	return fmt.Sprintf(format, pathList(changes))
}

func countOf(changes []*Change) string { return resource.Count(len(changes), "change") }
