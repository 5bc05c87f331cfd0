package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// givenRow returns the id of the row that an argument or the node names, or "".
func (c *Call) givenRow(kind *resource.Kind, name string, given wire.ID) (string, error) {
	if c.At.Kind != kind {
		return strings.TrimSpace(string(given)), nil
	}
	return agreedID(c.At.ID, name, given)
}

// agreedID returns the id that the node or the argument has, and refuses two different ones.
func agreedID(ofNode, name string, given wire.ID) (string, error) {
	id := strings.TrimSpace(string(given))
	if id != "" && ofNode != "" && id != ofNode {
		return "", mcpclient.Errorf(mcpclient.Invalid, "The node is %s, but %s is %s.", quote(ofNode), name, quote(id))
	}
	return cmp.Or(id, ofNode), nil
}

// namedRow is givenRow, or else the row in the active tab, whose project then becomes the command's.
func (c *Call) namedRow(kind *resource.Kind, name string, given wire.ID) (string, error) {
	id, err := c.givenRow(kind, name, given)
	if tab, _ := resource.ParseURI(c.ActiveURI); err == nil && id == "" && tab.Kind == kind && tab.ID != "" && cmp.Or(c.Explicit, tab.Project) == tab.Project {
		id, c.Explicit = tab.ID, tab.Project
	}
	return id, err
}

// row returns the project and the row that the command is about. If nothing names the
// row, a short list is offered and a long one searched. A row that was named has only its ID.
func (c *Call) row(ctx context.Context, kind *resource.Kind, name string, given wire.ID) (mcpclient.ProjectID, mcpclient.Record, error) {
	id, err := c.namedRow(kind, name, given)
	if err != nil {
		return 0, mcpclient.Record{}, err
	}
	project, err := c.project(ctx)
	if err != nil || id != "" {
		return project, mcpclient.Record{ID: id}, err
	}
	rows, err := c.candidates(ctx, kind, project, name)
	if err != nil {
		return 0, mcpclient.Record{}, err
	}
	if slices.Contains(c.Command.On, treeview.Kind(kind.Noun)) {
		rows = slices.DeleteFunc(rows, func(row mcpclient.Record) bool { return !c.Command.appliesTo(row) })
	}
	if len(rows) == 0 {
		return 0, mcpclient.Record{}, mcpclient.Errorf(mcpclient.NotFound, "There is no %s for %s in %s.", kind.Noun, c.Command.Title, c.Named(ctx, project))
	}
	if len(rows) == 1 && rows[0].ID != "" && !c.Command.Writes {
		return project, rows[0], nil
	}
	chosen, err := c.pick(ctx, name, kind, rows)
	return project, chosen, err
}

func (c *Call) candidates(ctx context.Context, kind *resource.Kind, project mcpclient.ProjectID, name string) ([]mcpclient.Record, error) {
	pager, err := c.Client.Walk(ctx, *kind.List, project, func(p *mcpclient.Pager) bool { return len(p.Rows) < mcpclient.PageSize })
	if err != nil {
		return nil, err
	} else if pager.Done {
		return pager.Rows, nil
	}
	query, err := c.text(ctx, name, "", wire.InputParams{Prompt: "Find the " + kind.Noun + " by id, name or any other value"}, nil)
	if err != nil {
		return nil, err
	}
	found, err := c.search(ctx, kind, project, query)
	if err == nil && len(found.matches) > maxChoices {
		err = mcpclient.Errorf(mcpclient.Invalid, "%s match %s. Narrow the search.", resource.Count(len(found.matches), kind.Noun), quote(query))
	}
	return found.matches, err
}

// wholeRow is row, with the record as the service holds it now.
func (c *Call) wholeRow(ctx context.Context, kind *resource.Kind, name string, given wire.ID) (resource.Ref, mcpclient.Record, error) {
	project, listed, err := c.row(ctx, kind, name, given)
	if err != nil {
		return resource.Ref{}, mcpclient.Record{}, err
	}
	at := kind.Row(project, listed.ID)
	record, err := at.Read(ctx, c.Client)
	return at, record, err
}

func (c *Call) pick(ctx context.Context, name string, kind *resource.Kind, rows []mcpclient.Record) (mcpclient.Record, error) {
	items := session.PickItems(kind, rows)
	id, err := c.Choose(ctx, name, wire.PickParams{Title: c.Command.Title + ": which " + kind.Noun + "?", Items: items})
	if isMissing(err) && c.IsCLI {
		err = fmt.Errorf("%w Give one of:%s", err, listChoices(name, items))
	}
	if err != nil {
		return mcpclient.Record{}, err
	}
	return rows[slices.IndexFunc(rows, func(row mcpclient.Record) bool { return row.ID == id })], nil
}

func listChoices(name string, items []wire.PickItem) string {
	const most = 20
	var list strings.Builder
	for _, item := range items[:min(len(items), most)] {
		fmt.Fprintf(&list, "\n  %s=%s  %s", name, mcpclient.Line(item.ID, 120), resource.Join(item.Label, item.Description))
	}
	if len(items) > most {
		fmt.Fprintf(&list, "\n  and %d more", len(items)-most)
	}
	return list.String()
}

// rowName is what a row is called by its record or by the tree, or else its id. It sends nothing.
func (c *Call) rowName(at resource.Ref, record mcpclient.Record) string {
	if record.JSON == "" {
		record, _ = c.Tree.KnownRow(at.Kind, at.Project, at.ID)
	}
	return cmp.Or(record.Name(), at.ID)
}
