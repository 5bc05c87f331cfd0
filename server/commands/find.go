package commands

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// More matches than this are no choice, and open as a document.
const maxChoices = 500

func findCommands() []Command {
	return []Command{{
		Name: "find", Title: "Find…", Icon: "search", Inline: true, On: onLists(), run: find,
		Doc: "Searches every page of a list, and opens and reveals the match.",
		params: []param{
			{"section", "string", "projects, or a list of the project such as users or scheduler."},
			{"query", "string", "Words that must all occur in a row's values or in what it shows, in any case. An exact id or name wins."},
		},
	}}
}

func find(ctx context.Context, c *Call) (Result, error) {
	section, err := c.findList(ctx, "Find in")
	if err != nil {
		return Result{}, err
	}
	found, err := c.search(ctx, section, "query")
	if isMissing(err) && !c.IsCLI && section != resource.Projects {
		return Result{Message: "This editor cannot ask what to find, so here is every " + section.Noun + " to search.", URI: section.Of(c.project).URI()}, nil
	} else if err != nil {
		return Result{}, err
	}
	if len(found.matches) > 1 && len(found.matches) <= maxChoices && !c.IsCLI {
		if chosen, err := c.pick(ctx, "query", section, found.matches); err == nil {
			found.matches = []mcpclient.Record{chosen}
		} else if !isMissing(err) {
			return Result{}, err
		}
	}

	var reveal string
	switch match := found.matches[0]; {
	case len(found.matches) > 1 || match.ID == "":
	case section != resource.Projects:
		at := section.Row(c.project, match.ID)
		c.Client.Bookmark(found.pager, found.matches)
		c.Tree.Pin(at)
		if reveal = at.NodeID(); section.RowDocuments {
			return Result{Message: "Found " + quote(section.Describe(match).Label) + "." + found.caveat, URI: at.URI(), Reveal: reveal}, nil
		}
	case !c.IsCLI && resource.ProjectOf(match).ID != 0:
		return c.selectAndSay(resource.ProjectOf(match)), nil
	}
	rows, message := found.all(section)
	return Result{Message: message, URI: c.resultDocument(c.project, section.Label+" found", rows), Reveal: reveal}, nil
}

// findList settles which list the command is about, and its project, which is 0 for the list of projects.
func (c *Call) findList(ctx context.Context, title string) (_ *resource.Kind, err error) {
	sections, name := lists(), c.arg("section")
	var names []string
	var items []wire.PickItem
	for _, section := range sections {
		names, items = append(names, section.Name), append(items, wire.PickItem{ID: section.Name, Label: section.Label})
		if name == "" && (c.at.Kind == section || c.node == section.Name) {
			name = section.Name
		}
	}
	if name == "" {
		if name, err = c.Choose(ctx, "section", title, items); err != nil {
			return nil, err
		}
	}
	at := slices.IndexFunc(sections, func(s *resource.Kind) bool {
		return strings.EqualFold(name, s.Name) || strings.EqualFold(name, s.Plural())
	})
	switch {
	case at < 0:
		return nil, invalid("There is no list %s. Choose from %s.", quote(name), strings.Join(names, ", "))
	case sections[at] == resource.Projects:
		c.project = 0
		return resource.Projects, nil
	}
	return sections[at], c.findProject(ctx)
}

type searchResult struct {
	query   string
	matches []mcpclient.Record // never empty
	caveat  string             // a sentence, if the service held rows back
	pager   *mcpclient.Pager
}

// search reads a whole list for the rows that match the argument name.
func (c *Call) search(ctx context.Context, section *resource.Kind, name string) (searchResult, error) {
	query, err := c.text(ctx, name, "Find the "+section.Noun+" by id, name or any other value")
	if err != nil {
		return searchResult{}, err
	}
	words := strings.Fields(strings.ToLower(query))

	searching, progress := c.UI.Progress(ctx, "Searching "+strings.ToLower(section.Label))
	defer progress.End()
	var loose, exact []mcpclient.Record
	searched := 0
	pager, err := c.Client.Walk(searching, *section.List, c.project, func(p *mcpclient.Pager) bool {
		for _, row := range p.Rows[searched:] {
			if row.ID == query {
				exact = []mcpclient.Record{row}
				return false // ids are unique
			}
			if c.IsAgent { // a match on a secret would give it away, letter by letter
				row.JSON = string(redact.JSON(jsontext.Value(row.JSON)))
			}
			shown := section.Describe(row)
			if !holdsAll(row, shown, words) {
				continue
			}
			if loose = append(loose, row); strings.EqualFold(shown.Label, query) {
				exact = append(exact, row)
			}
		}
		searched = len(p.Rows)
		progress.Report(resource.Count(searched, section.Noun) + " searched")
		return true
	})
	if searching.Err() != nil && ctx.Err() == nil {
		return searchResult{}, session.ErrBackedOut
	} else if err != nil {
		return searchResult{}, err
	}

	found := searchResult{query: query, matches: loose, pager: pager}
	if len(exact) > 0 {
		found.matches = exact
	}
	c.Client.Bookmark(pager, found.matches)
	if pager.CutShort && (len(exact) != 1 || exact[0].ID != query) {
		found.caveat = " " + pager.Shortfall()
		if c.IsCLI { // a script must not take some of the matches for all
			return found, mcpclient.Errorf(mcpclient.Service, "The search is incomplete, with %s found so far.%s", resource.Count(len(found.matches), section.Noun), found.caveat)
		}
	}
	if len(found.matches) == 0 {
		return found, mcpclient.Errorf(mcpclient.NotFound, "Nothing matches %s among %s.%s", quote(query), resource.Count(searched, section.Noun), found.caveat)
	}
	return found, nil
}

// holdsAll reports whether each word occurs in some value of the row, or in what the tree shows of it.
func holdsAll(row mcpclient.Record, shown resource.Row, words []string) bool {
	var values strings.Builder
	values.WriteString(shown.Label + "\n" + shown.Description + "\n")
	var collect func(_, value gjson.Result) bool
	collect = func(_, value gjson.Result) bool {
		switch value.Type {
		case gjson.JSON:
			value.ForEach(collect)
		case gjson.Number:
			values.WriteString(value.Raw) // as documents show it
		default:
			values.WriteString(value.String())
		}
		values.WriteByte('\n')
		return true
	}
	collect(gjson.Result{}, gjson.Parse(row.JSON))
	text := strings.ToLower(values.String())
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
