package documents

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
)

const (
	maxBases     = 512
	maxBaseBytes = 96 << 20
)

// doubtMark follows the hash in the version of a base with doubts.
const doubtMark = "-"

// A place is a document on one service.
type place struct{ service, uri string }

// versionOf hashes the value of base and not its text, so that a fresh read
// gives the version back after a restart, however the user laid it out.
func versionOf(at place, base jsontext.Value) string {
	sum := sha256.Sum256([]byte(at.service + "\n" + at.uri + "\n" + rawjson.Fingerprint(base)))
	return hex.EncodeToString(sum[:16])
}

// bases remembers what each version stands for, within a budget.
type bases struct {
	mu      sync.Mutex
	entries []*base // least recently used first
	bytes   int
	held    map[string]string // the version in each open buffer, by URI
	seed    maphash.Seed
}

type base struct {
	place
	version string
	value   jsontext.Value
	// doubts are writes over value whose answer was lost.
	doubts     []doubt
	superseded bool // a save has given its holder a newer version
	textLength int
	textHash   uint64
}

func (b *bases) get(at place, version string) (value jsontext.Value, doubts []doubt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := b.find(at, version); i >= 0 {
		entry := b.entries[i]
		b.entries = append(slices.Delete(b.entries, i, i+1), entry)
		return entry.value, entry.doubts
	}
	return nil, nil
}

// peek returns what a version stands for on any service, or nil.
func (b *bases) peek(version string) jsontext.Value {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.entries, func(e *base) bool { return e.version == version }); i >= 0 {
		return b.entries[i].value
	}
	return nil
}

func (b *bases) find(at place, version string) int {
	return slices.IndexFunc(b.entries, func(e *base) bool { return e.version == version && e.place == at })
}

// put remembers value and returns its version. replaces is the version that it follows, or "".
func (b *bases) put(at place, value jsontext.Value, replaces string, doubts ...doubt) string {
	version := versionOf(at, value)
	if len(doubts) > 0 {
		// Others may hold the same value, and to them those writes are someone else's.
		version += doubtMark + rand.Text()[:8]
	}
	return b.keep(&base{place: at, version: version, value: value, doubts: doubts}, replaces)
}

// keep is put for a base whose version is known.
func (b *bases) keep(added *base, replaces string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := b.find(added.place, replaces); i >= 0 {
		b.entries[i].superseded = true
		if b.held[added.uri] == replaces {
			b.held[added.uri] = added.version
		}
	}
	if i := b.find(added.place, added.version); i >= 0 {
		b.remove(i)
	}
	for len(b.entries) > 0 && (len(b.entries) >= maxBases || b.bytes+len(added.value) > maxBaseBytes) {
		b.remove(b.leastNeeded())
	}
	b.entries, b.bytes = append(b.entries, added), b.bytes+len(added.value)
	return added.version
}

// leastNeeded spares the bases of open buffers for as long as it can, since
// their loss can turn the user's next save into a conflict.
func (b *bases) leastNeeded() int {
	unheld := func(e *base) bool { return b.held[e.uri] != e.version }
	if i := slices.IndexFunc(b.entries, func(e *base) bool { return e.superseded && unheld(e) }); i >= 0 {
		return i
	}
	return max(0, slices.IndexFunc(b.entries, unheld))
}

func (b *bases) remove(i int) {
	b.bytes -= len(b.entries[i].value)
	b.entries = slices.Delete(b.entries, i, i+1)
}

// served notes the text that was given out with a version.
func (b *bases) served(at place, version, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := b.find(at, version); i >= 0 {
		b.entries[i].textLength, b.entries[i].textHash = len(text), maphash.String(b.seed, text)
	}
}

// showing works out which base a buffer holds, since editors do not say: the
// newest when it opens, and another when it is reloaded with that one's text.
func (b *bases) showing(uri, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	version, isOpen := b.held[uri]
	for _, e := range b.entries {
		if e.uri == uri && (!isOpen || e.textLength == len(text) && e.textHash == maphash.String(b.seed, text)) {
			version = e.version
		}
	}
	b.held[uri] = version
}

func (b *bases) closed(uri string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.held, uri)
}

// uris lists the documents that an editor may be showing.
func (b *bases) uris() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var uris []string
	for uri := range b.held {
		uris = append(uris, uri)
	}
	for _, entry := range b.entries {
		uris = append(uris, entry.uri)
	}
	slices.Sort(uris)
	return slices.Compact(uris)
}
