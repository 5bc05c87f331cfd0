package explorer

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/position"
	"agentstack-sidecar/treeview"
)

// maxMisses ends the redrawing of a buffer whose editor keeps altering what it is sent.
const maxMisses = 20

// A row is one line of the tree file.
type row struct {
	id, text string
	node     *treeview.Node
	file     *file
}

type page []row

func (p page) String() string {
	var text strings.Builder
	for _, r := range p {
		text.WriteString(r.text)
		text.WriteByte('\n')
	}
	return text.String()
}

// A screen knows which page a tree's buffer shows.
type screen struct {
	// shown is nil while the buffer holds anything else, so that no action can land on the wrong row.
	shown  page
	sent   page
	misses int
}

func (s *screen) changed(text string) {
	if s.sent != nil && text == s.sent.String() {
		s.shown, s.misses = s.sent, 0
	} else if text != s.shown.String() {
		s.shown = nil
	}
}

// draw returns the edits that turn the buffer's text into a page. That also undoes what the user types.
func (s *screen) draw(text string, wanted page) []protocol.TextEdit {
	wantedText := wanted.String()
	if text == wantedText {
		s.shown, s.misses = wanted, 0
		return nil
	}
	if s.misses++; s.misses > maxMisses {
		return nil
	}
	if s.sent = wanted; s.shown == nil {
		return replaceAll(text, wantedText)
	}
	return s.shown.editsTo(wanted)
}

// editsTo touches as little as it can, so that the editor keeps the cursor on its row.
func (p page) editsTo(wanted page) (edits []protocol.TextEdit) {
	old, text := p.String(), wanted.String()
	mapper := position.NewMapper(old)
	type place struct{ start, end int }
	places := make(map[string]place, len(p))
	offset := 0
	for _, r := range p {
		places[r.id] = place{offset, offset + len(r.text)}
		offset += len(r.text) + 1
	}

	var done, wantedDone int // how far each text has been dealt with
	advance := func(to, wantedTo int) {
		from, replacement := old[done:to], text[wantedDone:wantedTo]
		if from != replacement {
			edits = append(edits, protocol.TextEdit{Range: mapper.Range(done, to), NewText: replacement})
		}
		done, wantedDone = to, wantedTo
	}
	offset = 0
	for _, r := range wanted {
		if was, found := places[r.id]; found && was.start >= done {
			head, tail := shared(old[was.start:was.end], r.text)
			if head > 0 {
				advance(was.start, offset)
				advance(was.start+head, offset+head)
			}
			advance(was.end-tail, offset+len(r.text)-tail)
			advance(was.end+1, offset+len(r.text)+1)
		}
		offset += len(r.text) + 1
	}
	advance(len(old), len(text))
	return edits
}

// shared returns how many bytes of whole characters a and b share at the start, and after those at the end.
func shared(a, b string) (head, tail int) {
	for head < len(a) {
		_, size := utf8.DecodeRuneInString(a[head:])
		if !strings.HasPrefix(b[head:], a[head:head+size]) {
			break
		}
		head += size
	}
	for a, b = a[head:], b[head:]; a != ""; {
		_, size := utf8.DecodeLastRuneInString(a)
		if !strings.HasSuffix(b, a[len(a)-size:]) {
			break
		}
		a, b, tail = a[:len(a)-size], b[:len(b)-size], tail+size
	}
	return head, tail
}

// find returns where the label of a node's row starts.
func (s *screen) find(id string) (protocol.Position, bool) {
	line := slices.IndexFunc(s.shown, func(r row) bool { return r.node != nil && r.id == id })
	if line < 0 {
		return protocol.Position{}, false
	}
	text := s.shown[line].text
	return protocol.Position{Line: uint32(line), Character: uint32(len(text) - len(strings.TrimLeft(text, " ")))}, true
}
