package position_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"go.lsp.dev/protocol"
	"pgregory.net/rapid"

	"agentstack-sidecar/server/position"
)

func at(line, character uint32) protocol.Position {
	return protocol.Position{Line: line, Character: character}
}

func TestOffsetsAndPositionsAgree(t *testing.T) {
	for marked, want := range map[string]protocol.Position{
		"|":                                at(0, 0),
		"caf\u00e9|!":                      at(0, 4),
		"cafe\u0301|!":                     at(0, 5),
		"a🚀|b":                             at(0, 3),
		"\ufeff{|":                         at(0, 2),
		"a|\r\nb":                          at(0, 1),
		"a\r\n🚀|\r\n":                      at(1, 2),
		"a\rb\n\r\n|":                      at(3, 0),
		"a\u2028b|":                        at(0, 3),
		"\xff\xfe|":                        at(0, 2),
		strings.Repeat("é🚀", 1000) + "|\n": at(0, 3000),
	} {
		offset := strings.Index(marked, "|")
		m := position.NewMapper(strings.Replace(marked, "|", "", 1))
		if got := m.Position(offset); got != want {
			t.Errorf("%.20q: Position = %v, want %v", marked, got, want)
		}
		if got := m.Offset(want); got != offset {
			t.Errorf("%.20q: Offset = %d, want %d", marked, got, offset)
		}
	}
}

func TestOutOfRangeMeansTheNearestEnd(t *testing.T) {
	m := position.NewMapper("a🚀\r\nbc")
	for p, want := range map[protocol.Position]int{at(0, 99): 5, at(0, 2): 5, at(1, 99): 9, at(7, 0): 9} {
		if got := m.Offset(p); got != want {
			t.Errorf("Offset(%v) = %d, want %d", p, got, want)
		}
	}
	for offset, want := range map[int]protocol.Position{-1: at(0, 0), 2: at(0, 3), 6: at(0, 3), 99: at(1, 2)} {
		if got := m.Position(offset); got != want {
			t.Errorf("Position(%d) = %v, want %v", offset, got, want)
		}
	}
}

func TestAgreesWithCountingUTF16(t *testing.T) {
	pieces := []string{"a", "é", "🚀", "\n", "\r\n", strings.Repeat("語", 300)}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(p []string) string { return strings.Join(p, "") })
		before, after := text.Draw(t, "before"), text.Draw(t, "after")
		lines := strings.Split(before, "\n")
		want := at(uint32(len(lines)-1), uint32(len(utf16.Encode([]rune(lines[len(lines)-1])))))
		m := position.NewMapper(before + after)
		if m.Position(len(before)) != want || m.Offset(want) != len(before) {
			t.Fatalf("got %v and %d, want %v and %d", m.Position(len(before)), m.Offset(want), want, len(before))
		}
	})
}

func TestApplyTakesChangesInOrder(t *testing.T) {
	var params struct {
		ContentChanges []position.Change `json:"contentChanges"`
	}
	err := protocol.Unmarshal([]byte(`{"textDocument":{"uri":"file:///a","version":2},"contentChanges":[
		{"text":"🚀 café\r\nend"},
		{"range":{"start":{"line":0,"character":3},"end":{"line":1,"character":0}},"text":"thé\n"},
		{"range":{"start":{"line":0,"character":0},"end":{"line":0,"character":0}},"text":">"},
		{"range":{"start":{"line":2,"character":0},"end":{"line":2,"character":0}},"text":"!"}]}`), &params)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := position.Apply("old", params.ContentChanges), ">🚀 thé\nend!"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReplaceInALongTextAgreesWithTheMapper(t *testing.T) {
	text := strings.Repeat("é😀 a\r\nb\rc\n", 5000) + strings.Repeat("x", 20_000)
	m := position.NewMapper(text)
	for line := uint32(0); line < 15_200; line += 157 {
		span := protocol.Range{Start: at(line, 3), End: at(line+4000, 1)}
		if position.Replace(text, span, "|") != text[:m.Offset(span.Start)]+"|"+text[m.Offset(span.End):] {
			t.Fatalf("wrong at line %d", line)
		}
	}
}

func TestManyChangesAtOnceGiveWhatTheyGiveOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := strings.Repeat("é😀 a\r\nb\rc\n", 40)
	for range 300 {
		var changes []position.Change
		want := text
		for line := uint32(110); len(changes) < 10; line -= random.Uint32N(9) {
			span := protocol.Range{Start: at(line, random.Uint32N(4)), End: at(line+random.Uint32N(2), 2+random.Uint32N(5))}
			change := position.Change{Range: &span, Text: []string{"", "x", "\n", "\r"}[random.IntN(4)]}
			changes, want = append(changes, change), position.Replace(want, span, change.Text)
		}
		if got := position.Apply(text, changes); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
