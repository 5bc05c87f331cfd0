package documents

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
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
	held    map[*Buffer][]string // the versions that open buffers need, which are never dropped
}

type base struct {
	place
	version string
	value   jsontext.Value
	// doubts are writes over value whose answer was lost.
	doubts     []doubt
	superseded bool // a save has given its holder a newer version
}

// lookup returns what a version stands for on any service. The value is nil if that is unknown.
func (b *bases) lookup(version string) base {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := b.index(version); i >= 0 {
		entry := b.entries[i]
		b.entries = append(slices.Delete(b.entries, i, i+1), entry)
		return *entry
	}
	return base{}
}

// bind is lookup, but gives a base that came from an editor its place, if that is the one its version was made for.
func (b *bases) bind(version string, at place) base {
	found := b.lookup(version)
	if found.value != nil && found.service == "" && at.service != "" && strings.HasPrefix(version, versionOf(at, found.value)) {
		found.place = at
		b.keep(new(found), "")
	}
	return found
}

// derive remembers a value that takes the place of a base, and returns its version.
func (b *bases) derive(from base, value jsontext.Value) string {
	return b.put(from.place, value, from.version, from.doubts...)
}

func (b *bases) index(version string) int {
	return slices.IndexFunc(b.entries, func(e *base) bool { return e.version == version })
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
	if i := b.index(replaces); i >= 0 {
		b.entries[i].superseded = true
	}
	if i := b.index(added.version); i >= 0 {
		b.remove(i)
	}
	for len(b.entries) >= maxBases || b.bytes+len(added.value) > maxBaseBytes {
		i := b.leastNeeded()
		if i < 0 {
			break
		}
		b.remove(i)
	}
	b.entries, b.bytes = append(b.entries, added), b.bytes+len(added.value)
	return added.version
}

// leastNeeded returns -1 if open buffers need every base.
func (b *bases) leastNeeded() int {
	held := slices.Concat(slices.Collect(maps.Values(b.held))...)
	unheld := func(e *base) bool { return !slices.Contains(held, e.version) }
	if i := slices.IndexFunc(b.entries, func(e *base) bool { return e.superseded && unheld(e) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(b.entries, unheld)
}

func (b *bases) remove(i int) {
	b.bytes -= len(b.entries[i].value)
	b.entries = slices.Delete(b.entries, i, i+1)
}

// hold sets the versions that a buffer needs.
func (b *bases) hold(holder *Buffer, versions ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held[holder] = versions; len(versions) == 0 {
		delete(b.held, holder)
	}
}
