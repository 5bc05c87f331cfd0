package rawjson

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Digest returns what the service most likely computes for a value: the SHA-256, in hex,
// of a string's bare UTF-8, and of Python's json.dumps(value, sort_keys=True) for anything else.
func Digest(value jsontext.Value) string {
	if value.Kind() == '"' {
		sum := sha256.Sum256(unquote(bytes.TrimSpace(value)))
		return hex.EncodeToString(sum[:])
	}
	return pythonDigest(value, ", ", ": ", appendASCII)
}

// HasDigest reports whether digest is that of value in any form that the vendor's sources
// allow: a string bare or quoted, either pair of separators, and non-ASCII escaped or not.
func HasDigest(value jsontext.Value, digest string) bool {
	if digest = strings.TrimPrefix(strings.ToLower(digest), "sha256:"); value == nil || len(digest) != 2*sha256.Size {
		return false
	} else if Digest(value) == digest {
		return true
	}
	if value.Kind() == '"' && pythonDigest(value, "", "", appendASCII) == digest || pythonDigest(value, ",", ":", appendASCII) == digest {
		return true
	}
	mayDiffer := bytes.Contains(value, []byte(`\u`)) || slices.ContainsFunc(value, func(b byte) bool { return b > '~' })
	return mayDiffer && (pythonDigest(value, ", ", ": ", appendUnescaped) == digest || pythonDigest(value, ",", ":", appendUnescaped) == digest)
}

func pythonDigest(value jsontext.Value, comma, colon string, text func(out, s []byte) []byte) string {
	h := hasher{comma: comma, colon: colon, text: text, number: appendPythonNumber, rank: func([]byte) uint32 { return 0 }}
	return h.sum(value)
}

func appendUnescaped(out, s []byte) []byte {
	out, _ = jsontext.AppendQuote(out, s) // text that is not UTF-8 then matches no digest, which is safe
	return out
}

// Fingerprint returns a hash that two values share exactly if they are Equal.
func Fingerprint(value jsontext.Value) string {
	// Any fixed order of keys will do, and integers sort much faster than text.
	keyHash := fnv.New32a()
	h := hasher{comma: ",", colon: ":", text: appendASCII, number: appendExactNumber, rank: func(key []byte) uint32 {
		keyHash.Reset()
		keyHash.Write(key)
		return keyHash.Sum32()
	}}
	return h.sum(value)
}

// hasher hashes one spelling of a value, with keys sorted by rank and then by code point.
type hasher struct {
	comma, colon string
	text         func(out, s []byte) []byte
	number       func(out, number []byte) []byte
	rank         func(key []byte) uint32

	*index
	hash    hash.Hash
	pending []byte
	sorted  []rankedMember // of all the objects that are open
}

type rankedMember struct {
	rank uint32
	member
}

func (h *hasher) sum(value jsontext.Value) string {
	var root node
	h.index, root = newIndex(value)
	h.hash = sha256.New()
	h.write(root)
	h.hash.Write(h.pending)
	return hex.EncodeToString(h.hash.Sum(nil))
}

func (h *hasher) write(n node) {
	switch first := h.first(n); {
	case first == '{':
		h.writeObject(n)
	case first == '[':
		h.pending = append(h.pending, '[')
		for items, separator := h.enter(n), ""; ; separator = h.comma {
			item, ok := items.next()
			if !ok {
				break
			}
			h.pending = append(h.pending, separator...)
			h.write(item)
		}
		h.pending = append(h.pending, ']')
	case first == '"':
		h.pending = h.text(h.pending, unquote(h.raw(n)))
	case isNumber(first):
		h.pending = h.number(h.pending, h.raw(n))
	default:
		h.pending = append(h.pending, h.raw(n)...)
	}
	if len(h.pending) > 32<<10 {
		h.hash.Write(h.pending)
		h.pending = h.pending[:0]
	}
}

func (h *hasher) writeObject(n node) {
	start := len(h.sorted)
	h.sorted = slices.Grow(h.sorted, h.size(n))
	for m := range h.members(n) {
		h.sorted = append(h.sorted, rankedMember{h.rank(h.key(m)), m})
	}
	members := h.sorted[start:]
	slices.SortFunc(members, func(a, b rankedMember) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return bytes.Compare(h.key(a.member), h.key(b.member))
	})
	h.pending = append(h.pending, '{')
	for i, m := range members {
		if i > 0 {
			h.pending = append(h.pending, h.comma...)
		}
		h.pending = append(h.text(h.pending, h.key(m.member)), h.colon...)
		h.write(m.value)
	}
	h.pending = append(h.pending, '}')
	h.sorted = h.sorted[:start]
}
