package mcpclient

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A dataPart is a value that is being put together from pages.
type dataPart struct {
	path string   // as it is sent
	keys []string // path without its brackets, for checking the service's limits on a path
	// stub is what its parent's page said of it.
	stub DataMember

	whole   string
	kind    byte // if it came in pieces
	pieces  []dataPiece
	total   int             // -1 while the service gives none
	longest int             // the most items or characters in a piece
	seen    map[string]bool // an object's keys so far
}

// A dataPiece is one page: members, items, or the JSON of a text.
type dataPiece struct {
	offset   int
	text     string
	members  []DataMember
	children map[int]*dataPart // for the members that were left out
}

// ask waits for the answer to read, about p.
func (a *assembly) ask(p *dataPart, read dataRead, take func(Data) error) {
	read.take = func(result Result) error {
		if IsMissing(result.Err) {
			return errDataMoving // a key that was there is gone
		} else if result.Err != nil {
			return result.Err
		}
		payload := string(result.Value)
		data, err := parseData(members(gjson.Parse(payload)), true)
		if err != nil {
			return err
		}
		if echo := data.answer["path"].Str; echo != "" && echo != p.path {
			return errNoPath(p.path)
		}
		a.used[read.query], a.widest = dataAnswer{payload, data.Value}, max(a.widest, len(data.Value))
		// Only a first page can be a user's value that merely looks like an outline.
		if !data.Doubtful || len(p.pieces) > 0 {
			return take(data)
		}
		doubt := fullQuery(a.project, strings.TrimPrefix(p.path+".keys", "."), Params{})
		a.waiting = append(a.waiting, dataRead{query: doubt, take: func(result Result) error {
			if result.Err != nil && !IsMissing(result.Err) {
				return result.Err
			}
			a.used[doubt] = dataAnswer{payload: string(result.Value)}
			return take(data.Settle(result.Value))
		}})
		return nil
	}
	a.waiting = append(a.waiting, read)
}

// readPlain reads a value that may well fit the window.
func (a *assembly) readPlain(p *dataPart) {
	a.ask(p, dataRead{query: fullQuery(a.project, p.path, Params{})}, func(data Data) error {
		switch {
		case !data.CutShort:
			isNull := data.Value == "" || data.Value == "null"
			if isNull && p.stub.Type != "null" && (p.stub.described || data.Value == "") {
				return errDataMoving
			}
			p.whole = cmp.Or(data.Value, "null")
		case data.page.kind == '{':
			a.readKeys(p, "", keysPerPage, dataRead{})
		case data.page.kind == 0:
			return errPageForm
		default:
			p.kind, p.total = data.page.kind, data.page.total
			return a.addRange(p, data, 0, p.total)
		}
		return nil
	})
}

// readKeys reads the page of an object's members that follows a key, or with "" the first.
func (a *assembly) readKeys(p *dataPart, after string, limit int, read dataRead) {
	read.after = func(key any) Query { return fullQuery(a.project, p.path, Params{"key_limit": limit, "key_after": key}) }
	read.query = fullQuery(a.project, p.path, keyPage(after, limit))
	a.ask(p, read, func(data Data) error {
		isFirst := len(p.pieces) == 0
		if !data.CutShort {
			if !data.IsObject() {
				return errDataMoving
			}
			// An unmarked page is the whole object if it says so, or if asking for the next page repeats it.
			if saysWhole := data.answer["truncated"].Raw == "false"; isFirst && saysWhole || !isFirst && data.Value == p.pieces[0].text {
				p.whole = data.Value
				return nil
			}
			data.readPage(gjson.Parse(data.Value), false)
		}
		if isFirst {
			p.kind, p.total, p.seen = '{', data.page.total, map[string]bool{}
		}
		return a.addKeys(p, data, limit)
	})
}

func (a *assembly) addKeys(p *dataPart, data Data, limit int) error {
	page := data.page
	switch {
	case page.kind != '{' || (len(p.pieces) == 0 && page.length == 0):
		return errPageForm
	case page.total != p.total:
		return errDataMoving
	}
	// If the last key cannot be sent as key_after, go on from an earlier one, and get the rest with the next page.
	members, next := data.Members, data.NextKey
	isLast := page.last || len(members) == 0 || (!page.more && len(p.seen)+len(members) == p.total)
	for !isLast && !canFollow(next) {
		if members = members[:len(members)-1]; len(members) == 0 {
			return errNoPath(next)
		}
		next = members[len(members)-1].Key
	}
	for _, member := range members {
		if p.seen[member.Key] {
			return errPageForm
		}
		p.seen[member.Key] = true
	}
	if err := a.addPiece(p, dataPiece{offset: len(p.pieces), text: data.Value, members: members}, !page.isOutline); err != nil {
		return err
	}
	if isLast {
		if page.more || (p.total >= 0 && len(p.seen) != p.total) {
			return errDataMoving
		}
		return nil
	}

	pages := len(p.pieces)
	left := pages
	if p.total >= 0 {
		left = (p.total - len(p.seen)) * pages / len(p.seen)
	}
	if pages >= 8 && left > 2*maxDataSteps {
		return errTooLarge
	}
	// The first pages may be unlike the rest, so read far ahead only if the parent's page gave a size that large.
	left = min(left, max(8*pages, p.stub.size/max(a.widest, dataWindow)-pages))
	if len(members) >= limit {
		limit = 10 * keysPerPage
	}
	a.readKeys(p, next, limit, dataRead{ahead: left, cursor: page.cursor})
	return nil
}

// addRange takes in a page of items or a window of text, which was asked for from
// start to end, and asks for what it leaves of that range. The end is -1 if unknown.
func (a *assembly) addRange(p *dataPart, data Data, start, end int) error {
	page := data.page
	switch {
	case page.kind != p.kind || page.total != p.total || (page.length == 0 && end > start):
		return errDataMoving
	case page.offset >= 0 && page.offset != start, page.offset < 0 && start > 0 && data.Value == p.pieces[0].text:
		return errPageForm // the offset is ignored
	case end >= 0 && start+page.length > end && (p.kind == '"' || end == p.total):
		return errPageForm
	case end >= 0 && start+page.length > end:
		page.length = end - start
	}
	piece := dataPiece{offset: start, text: data.Value}
	if p.kind == '[' {
		piece.members = data.Members[:page.length]
	}
	if err := a.addPiece(p, piece, false); err != nil || page.length == 0 {
		return err
	}

	start, p.longest = start+page.length, max(p.longest, page.length)
	switch {
	case len(p.pieces) > 16 && p.total/p.longest > maxDataSteps: // enough pages have come to estimate the rest
		return errTooLarge
	case end < 0 && !page.last:
		a.readRange(p, start, -1)
	case end > start:
		parts := (end - start + page.length - 1) / page.length
		stride := page.length
		if p.kind == '[' { // items differ in size, so each part is split again by its own first page
			parts = min(parts+parts/8, 16)
			stride = (end - start + parts - 1) / parts
		}
		for ; start < end && len(a.waiting) <= maxDataSteps; start += stride {
			a.readRange(p, start, min(start+stride, end))
		}
	}
	return nil
}

func (a *assembly) readRange(p *dataPart, start, end int) {
	offset, limit := "offset", "max_chars"
	if p.kind == '[' {
		offset, limit = "item_offset", "item_limit"
	}
	params := Params{offset: start}
	if end >= 0 {
		params[limit] = end - start
	}
	a.ask(p, dataRead{query: fullQuery(a.project, p.path, params)}, func(data Data) error {
		if !data.CutShort { // the last page may have no marker
			data.readPage(gjson.Parse(data.Value), false)
			data.page.total = p.total
		}
		return a.addRange(p, data, start, end)
	})
}

// addPiece adds a page, and asks for the values that it has left out. A page that
// has values leaves out only those that are large.
func (a *assembly) addPiece(p *dataPart, piece dataPiece, hasValues bool) error {
	size := 0
	piece.children = map[int]*dataPart{}
	for i, member := range piece.members {
		if member.Value != "" {
			continue
		}
		child := p.child(member, piece.offset+i)
		switch size += member.size; {
		case child == nil:
			return errNoPath(strings.TrimPrefix(p.path+"."+cmp.Or(member.Key, "…"), "."))
		case size/max(a.widest, dataWindow) > maxDataSteps || len(a.waiting) > maxDataSteps:
			return errTooLarge
		case hasValues && member.Type == "object":
			a.readKeys(child, "", keysPerPage, dataRead{})
		default:
			a.readPlain(child)
		}
		piece.children[i] = child
	}
	p.pieces = append(p.pieces, piece)
	return nil
}

// child returns nil if no path leads to the member.
func (p *dataPart) child(member DataMember, index int) *dataPart {
	child := &dataPart{stub: member, keys: slices.Clone(p.keys)}
	if p.kind == '{' {
		child.path, child.keys = strings.TrimPrefix(p.path+"."+member.Key, "."), append(child.keys, member.Key)
	} else if p.path == "" || strings.HasSuffix(p.path, "]") {
		return nil // only a key takes an index
	} else {
		child.path = fmt.Sprintf("%s[%d]", p.path, index)
		child.keys[len(child.keys)-1] += fmt.Sprintf("_%d_", index)
	}
	if len(AddressablePrefix(child.keys)) < len(child.keys) {
		return nil
	}
	return child
}

// write joins the pieces, each spelled as the service sent it.
func (p *dataPart) write(text *strings.Builder) {
	if p.whole != "" {
		text.WriteString(p.whole)
		return
	}
	slices.SortFunc(p.pieces, func(a, b dataPiece) int { return cmp.Compare(a.offset, b.offset) })
	text.WriteByte(p.kind)
	separator := ""
	for _, piece := range p.pieces {
		if p.kind == '"' {
			text.WriteString(piece.text[1 : len(piece.text)-1])
		}
		for i, member := range piece.members {
			text.WriteString(separator)
			if separator = ","; p.kind == '{' {
				text.WriteString(member.quotedKey)
				text.WriteByte(':')
			}
			if text.WriteString(member.Value); member.Value == "" {
				piece.children[i].write(text)
			}
		}
	}
	text.WriteByte(map[byte]byte{'{': '}', '[': ']', '"': '"'}[p.kind])
}
