package projectfiles

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/jsonc"
)

// A viewer writes the service's value as a file would have it. A secret or a mask is left
// out, or in an array becomes {"$keep": true}. What a variable has set becomes its marker.
type viewer struct {
	text       string
	mine, base *template
	// asMine makes the view that shows whether the service has the files' values. The other
	// shows whether it has left the base, which cannot be told of a value that is not written down.
	asMine bool

	out []byte
	// withheld are the paths that were left out.
	withheld []rawjson.Path
}

// A place is one value of the service, and what the files and the base have there.
type place struct {
	theirs, mine, base *jsonc.Node
	path               rawjson.Path
	inArray            bool
	secrets            *rawjson.PathSet
}

func (v *viewer) view(theirs jsontext.Value) jsontext.Value {
	if theirs == nil {
		return nil
	}
	v.text = string(theirs)
	root, _ := jsonc.Scan(v.text)
	v.write(place{theirs: root, mine: v.mine.root, base: v.base.root, secrets: secretsIn(theirs)})
	return v.out
}

func (v *viewer) write(p place) {
	n := p.theirs
	mine, base := v.mine.holders[p.mine], v.base.holders[p.base]
	isMasked := isMask(n, v.text)
	isOpen := n.Is(jsonc.KindObject) && p.mine.Is(jsonc.KindObject) || n.Is(jsonc.KindArray) && v.mine.holds(p.mine)
	// A marker on the service would otherwise be pulled, and then send a variable there.
	isHidden := isMasked || isMarker(n) || p.secrets.IsWhole() && !isOpen || p.inArray && hasSecretKey(n)
	if mine != nil && v.asMine {
		mine.theirs = jsontext.Value(v.text[n.Start:n.End])
	}
	switch {
	case mine != nil && mine.keep && !p.inArray:
		v.withhold(p)
	case mine != nil && v.asMine:
		isSame := rawjson.Equal(mine.value, mine.theirs) || isMasked && base != nil && !base.keep && base.variable == mine.variable
		if mine.keep || mine.value == nil || isSame {
			v.out = append(v.out, mine.marker()...)
		} else {
			v.out = append(v.out, keepMarker...)
		}
	case base != nil && (!base.keep || !v.asMine || p.mine == nil):
		v.out = append(v.out, base.marker()...)
	case p.base != nil && (mine != nil || isMasked && p.mine != nil):
		v.out = append(v.out, v.base.raw(p.base)...)
	case isHidden && mine == nil && p.mine != nil:
		v.out = append(v.out, keepMarker...)
	case isHidden || mine != nil:
		v.withhold(p)
	case n.Is(jsonc.KindObject):
		v.writeObject(p)
	case n.Is(jsonc.KindArray):
		v.writeArray(p)
	default:
		v.out = append(v.out, v.text[n.Start:n.End]...)
	}
}

func hasSecretKey(n *jsonc.Node) bool {
	return slices.ContainsFunc(n.Members, func(m jsonc.Member) bool { return redact.Text(m.Key.Text) != m.Key.Text })
}

func (v *viewer) withhold(p place) {
	if p.inArray {
		v.out = append(v.out, keepMarker...)
	} else {
		v.withheld = append(v.withheld, slices.Clone(p.path))
	}
}

func (v *viewer) writeObject(p place) {
	mine, base := membersOf(p.mine), membersOf(p.base)
	start := len(v.out)
	separator := byte('{')
	for _, m := range p.theirs.Members {
		key, before := m.Key.Text, len(v.out)
		v.out = append(append(append(v.out, separator), v.text[m.Key.Start:m.Key.End]...), ':')
		valueStart := len(v.out)
		if v.write(place{m.Value, mine[key], base[key], extend(p.path, key, p.inArray), p.inArray, p.secrets.Child(key)}); len(v.out) == valueStart {
			v.out = v.out[:before]
		} else {
			separator = ','
		}
	}
	switch {
	case len(v.out) > start:
		v.out = append(v.out, '}')
	case len(p.theirs.Members) == 0 || p.mine != nil || len(p.path) == 0: // one that holds only secrets is left out too
		v.out = append(v.out, emptyObject...)
	}
}

func membersOf(n *jsonc.Node) map[string]*jsonc.Node {
	if !n.Is(jsonc.KindObject) {
		return nil
	}
	members := make(map[string]*jsonc.Node, len(n.Members))
	for _, m := range n.Members {
		members[m.Key.Text] = m.Value
	}
	return members
}

func (v *viewer) writeArray(p place) {
	mine, doubtfulMine := v.mine.pairItems(p.mine, p.theirs, v.text)
	base, doubtfulBase := v.base.pairItems(p.base, p.theirs, v.text)
	v.out = append(v.out, '[')
	for i, item := range p.theirs.Items {
		if i > 0 {
			v.out = append(v.out, ',')
		}
		// An item that may be one that a variable has filled is hidden whole.
		if mine[i] == nil && base[i] == nil && (doubtfulMine || doubtfulBase) {
			v.out = append(v.out, keepMarker...)
		} else {
			v.write(place{item, mine[i], base[i], p.path, true, p.secrets.Child(strconv.Itoa(i))})
		}
	}
	v.out = append(v.out, ']')
}
