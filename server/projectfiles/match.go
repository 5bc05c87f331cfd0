package projectfiles

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"agentstack-sidecar/mcpclient"
)

// A matcher finds the record that each file of one kind stands for.
type matcher struct {
	*reading
	named   map[string][]mcpclient.Record
	open    map[string]mcpclient.Record // by id: those that no file has yet
	entries map[string]*entry           // by key
	found   *problems
}

// matchRecords returns a document for each file, for each base whose file is gone, and for each other record.
func (p *Plan) matchRecords(read *reading, found *problems) (documents []*document) {
	m := matcher{read, read.byName(), map[string]mcpclient.Record{}, map[string]*entry{}, found}
	for _, record := range read.records {
		m.open[record.ID] = record
	}
	for key, e := range p.entries {
		if path.Dir(key) == read.ref.Name() {
			m.entries[key] = e
		}
	}
	for _, s := range p.folder.sources {
		if s.ref.Kind == read.ref.Kind {
			documents = append(documents, &document{key: s.key, ref: read.ref, source: s, entry: m.entries[s.key]})
			delete(m.entries, s.key)
		}
	}
	for _, d := range documents {
		if d.entry != nil {
			m.claim(d, d.entry.ID)
		}
	}
	for _, d := range documents {
		m.adopt(d)
	}
	documents = m.addFormer(documents)
	for _, d := range documents {
		m.checkName(d)
	}
	return m.addUnknown(documents, p.Pulling)
}

func (m *matcher) claim(d *document, id string) {
	if record, isOpen := m.open[id]; isOpen && d.ref.ID == "" {
		d.ref.ID, d.record = id, jsontext.Value(record.JSON)
		delete(m.open, id)
	}
}

// adopt goes by name where no id is known. The base's name comes first, since the file may have a new one.
func (m *matcher) adopt(d *document) {
	var names []string
	if d.entry != nil {
		names = append(names, nameOf(d.entry.Base))
	}
	if d.source != nil {
		names = append(names, d.source.recordName())
	}
	for _, name := range names {
		if len(m.named[name]) == 1 {
			m.claim(d, m.named[name][0].ID)
		}
	}
}

// addFormer hands the base of a file that is gone to the file that now has its record, or else adds a document for it.
func (m *matcher) addFormer(documents []*document) []*document {
	byID, byName := map[string]*document{}, map[string]*document{}
	for _, d := range documents {
		if d.entry == nil && d.ref.ID != "" {
			byID[d.ref.ID], byName[nameOf(d.record)] = d, d
		}
	}
	for _, key := range slices.Sorted(maps.Keys(m.entries)) {
		e := m.entries[key]
		heir := byID[e.ID]
		if e.ID == "" {
			heir = byName[nameOf(e.Base)]
		}
		if heir != nil && heir.entry == nil {
			heir.entry = e
			continue
		}
		d := &document{key: key, ref: m.ref, entry: e}
		// A record that merely has the name of a deleted one is someone else's.
		if m.claim(d, e.ID); e.ID == "" {
			m.adopt(d)
		}
		documents = append(documents, d)
	}
	return documents
}

// checkName stops a file whose name another record has, or would have.
func (m *matcher) checkName(d *document) {
	if d.source == nil {
		return
	}
	name, noun := d.source.recordName(), m.ref.Kind.Noun
	switch same := m.named[name]; {
	case name == "" && d.ref.ID == "":
		m.found.add(d.source.blame(namePath, `A new %s needs a "name" in plain text, by which it is found again.`, noun))
	case len(same) > 1:
		m.found.add(d.source.blame(namePath, "%s", m.describeTwins(name)))
	case len(same) == 1 && same[0].ID != d.ref.ID:
		m.found.add(d.source.blame(namePath, "Another %s of project %s, with the id %s, has the name %q. Rename one of them first.", noun, m.ref.Project, show(same[0].ID), show(name)))
	default:
		return
	}
	delete(m.named, name) // it has been reported
}

func (m *matcher) describeTwins(name string) string {
	var ids []string
	for _, record := range m.named[name] {
		ids = append(ids, record.ID)
	}
	return "In project " + m.ref.Project.String() + ", more than one " + m.ref.Kind.Noun + " has the name " + strconv.Quote(show(name)) +
		" (" + show(strings.Join(ids, ", ")) + "). Rename all but one there."
}

// addUnknown gives each record that is left the name of a file that does not exist.
func (m *matcher) addUnknown(documents []*document, pulling bool) []*document {
	taken := map[string]int{}
	for _, d := range documents {
		taken[strings.ToLower(d.key)] = 1
	}
	byName := func(a, b mcpclient.Record) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.ID, b.ID))
	}
	for _, record := range slices.SortedFunc(maps.Values(m.open), byName) {
		stem := path.Join(m.ref.Name(), cmp.Or(slug(record.Name()), slug(record.ID), m.ref.Kind.Noun))
		d := &document{key: stem, ref: m.ref}
		for taken[d.key] > 0 {
			taken[stem]++
			d.key = stem + "-" + strconv.Itoa(taken[stem])
		}
		taken[d.key] = 1
		m.claim(d, record.ID)
		if name := record.Name(); pulling && len(m.named[name]) > 1 {
			m.found.add(&Problem{File: d.key + extension, Reason: m.describeTwins(name)})
			delete(m.named, name)
		}
		documents = append(documents, d)
	}
	return documents
}

// slug makes a file's name that every system takes.
func slug(name string) string {
	const maxLetters = 48
	words := strings.FieldsFunc(norm.NFC.String(strings.ToLower(show(name))), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) })
	letters := []rune(strings.Join(words, "-"))
	stem := strings.TrimSuffix(string(letters[:min(len(letters), maxLetters)]), "-")
	if isDevice := slices.Contains([]string{"con", "prn", "aux", "nul", "com", "lpt"}, strings.TrimRight(stem, "0123456789")); isDevice {
		return stem + "_" // Windows reserves these
	}
	return stem
}
