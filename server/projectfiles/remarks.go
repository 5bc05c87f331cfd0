package projectfiles

import (
	"fmt"
	"strconv"
)

// remarks returns what a reader of the plan should know of the files.
func (p *Plan) remarks() (notes []string) {
	if p.Pulling {
		return nil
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
		if spelled := d.source.mine.paths((*slot).isSpelledOut); len(spelled) > 0 {
			notes = append(notes, d.source.blame(spelled[0], `%s seems to hold a secret. {"$env": "NAME"} would keep it out of git.`, show(spelled[0].String())).Error())
		}
	}
	return notes
}
