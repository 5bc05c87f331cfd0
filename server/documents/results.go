package documents

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/wire"
)

const (
	resultFolder   = "result/"
	maxResults     = 100
	maxResultBytes = 32 << 20
)

// TextSuffix ends the URI of a result that is not JSON.
const TextSuffix = ".txt"

// results are the newest read-only documents that commands have made.
type results struct {
	mu      sync.Mutex
	entries []result // oldest first
	bytes   int
}

type result struct {
	path, title string
	value       []byte // JSON, or plain text
	subject     resource.Ref
}

// IsResult reports whether uri has the form of those that [Store.AddResult] gives.
func IsResult(uri string) bool { return strings.HasPrefix(resource.URIPath(uri), resultFolder) }

// AddResult keeps value, which must be valid JSON, as a read-only document, and returns its URI.
func (st *Store) AddResult(title string, value jsontext.Value) string {
	return st.AddResultAbout(resource.Ref{}, title, value)
}

// AddResultAbout is AddResult for a result that shows one row, which [Store.Subject] gives back.
func (st *Store) AddResultAbout(subject resource.Ref, title string, value jsontext.Value) string {
	return st.results.add(result{title: title, value: value, subject: subject}, ".json")
}

// AddText is AddResult for plain text.
func (st *Store) AddText(title, text string) string {
	return st.results.add(result{title: title, value: []byte(text)}, TextSuffix)
}

func (r *results) add(added result, suffix string) string {
	// Random, so that a tab left from an earlier daemon cannot show another result.
	added.path, added.title = resultFolder+strings.ToLower(rand.Text()[:12])+suffix, mcpclient.Line(added.title, 200)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries, r.bytes = append(r.entries, added), r.bytes+len(added.value)
	for len(r.entries) > 1 && (len(r.entries) > maxResults || r.bytes > maxResultBytes) {
		r.bytes -= len(r.entries[0].value)
		r.entries = slices.Delete(r.entries, 0, 1)
	}
	return resource.Scheme + "/" + added.path
}

// Subject returns the row that the result at uri shows. It has no Kind if there is none.
func (st *Store) Subject(uri string) resource.Ref { return st.results.find(uri).subject }

func (r *results) find(uri string) result {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.IndexFunc(r.entries, func(e result) bool { return e.path == resource.URIPath(uri) }); at >= 0 {
		return r.entries[at]
	}
	return result{}
}

func (r *results) read(uri string) (Document, error) {
	found := r.find(uri)
	if found.path == "" {
		return Document{}, mcpclient.Errorf(mcpclient.NotFound, "This result is no longer kept: only the latest are, and only until the daemon stops.")
	}
	text := string(found.value)
	if !strings.HasSuffix(found.path, TextSuffix) {
		text = rawjson.Format(found.value)
	}
	return Document{Document: wire.Document{Text: text, Version: versionOf(place{uri: found.path}, nil), ReadOnly: true, Title: found.title}}, nil
}

func (r *results) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries, r.bytes = nil, 0
}
