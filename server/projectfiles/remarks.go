package projectfiles

import (
	"fmt"
	"strconv"

	"agentstack-sidecar/mcpclient/rawjson"
)

// A shorter id could be any word or number.
const minIDLength = 6

// remarks returns what a reader of the plan should know of the files.
func (p *Plan) remarks(others []*synced) (notes []string) {
	if p.Pulling {
		return nil
	}
	type owner struct{ key, project string }
	owners, here := map[string]owner{}, map[string]string{}
	for _, other := range others {
		for key, e := range other.Files {
			if len(e.ID) >= minIDLength {
				owners[e.ID] = owner{key, other.project()}
			}
		}
	}
	for _, d := range p.documents {
		here[d.key] = d.ref.ID
		delete(owners, d.ref.ID)
	}
	for _, d := range p.documents {
		if d.source == nil || !p.shows(d) {
			continue
		}
		var dropped []string
		for _, path := range d.dropped {
			dropped = append(dropped, strconv.Quote(show(path[0])))
		}
		if len(dropped) > 0 {
			notes = append(notes, fmt.Sprintf("%s no longer has %s. The service keeps a field that is left out: give it an empty value to clear it.", show(d.fileName()), some(dropped)))
		}
		if spelled := d.source.mine.paths(func(s *slot) bool { return !s.keep && s.variable == "" }); len(spelled) > 0 {
			notes = append(notes, d.source.blame(spelled[0], `%s seems to hold a secret. {"$env": "NAME"} would keep it out of git.`, show(spelled[0].String())).Error())
		}
		said := map[string]bool{}
		for _, text := range rawjson.Strings(d.mine) {
			if o, isForeign := owners[string(text)]; isForeign && !said[o.key] {
				said[o.key] = true
				id := "Here it will get another: apply, plan again, and"
				if here[o.key] != "" {
					id = fmt.Sprintf("Here its id is %q:", show(here[o.key]))
				}
				notes = append(notes, fmt.Sprintf("%s holds %q, the id of %s in project %s. %s put that in %s.",
					show(d.fileName()), show(string(text)), show(o.key), show(o.project), id, p.folder.overrides.name))
			}
		}
	}
	return notes
}
