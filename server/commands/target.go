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

// A target is what a command is about: a project, or a row in one.
type target struct {
	kind  *resource.Kind // nil for the project itself
	param param          // names the row
	whole bool           // the row's record is read afresh
}

var aProject = &target{}

// aRow is a row that the argument nounId names.
func aRow(kind *resource.Kind, noun string) *target {
	return &target{kind: kind, param: param{noun + "Id", "id", "The " + noun + ". The default is to offer the list."}}
}

// aRecord is aRow, with its record as the service holds it now.
func aRecord(kind *resource.Kind, noun string) *target {
	t := aRow(kind, noun)
	t.whole = true
	return t
}

func (c *Call) findTarget(ctx context.Context) error {
	t := c.Command.about
	switch {
	case t == nil:
		return nil
	case t.kind == nil:
		return c.findProject(ctx)
	case t.kind == resource.Users:
		return c.findUser(ctx, t.param.Name)
	}
	if err := c.findRow(ctx, t.kind, t.param.Name); err != nil || !t.whole {
		return err
	}
	return c.readRow(ctx)
}

func (c *Call) findProject(ctx context.Context) (err error) {
	c.project, err = c.Project(ctx, c.project, session.Access(c.Command.Writes))
	return err
}

// findRow settles the project and the row. If nothing names the row, a short list is offered and a long one searched.
func (c *Call) findRow(ctx context.Context, kind *resource.Kind, name string) error {
	id, err := c.namedRow(kind, name)
	if err == nil {
		err = c.findProject(ctx)
	}
	if err == nil && id == "" {
		c.record, err = c.offerRows(ctx, kind, name)
		id = c.record.ID
	}
	c.row = kind.Row(c.project, id)
	return err
}

func (c *Call) readRow(ctx context.Context) (err error) {
	c.record, err = c.row.Read(ctx, c.Client)
	return err
}

// namedRow returns the id of the row that the argument or the node names, or else that of
// the row in the active tab, whose project then becomes the command's. It may be "".
func (c *Call) namedRow(kind *resource.Kind, name string) (string, error) {
	switch {
	case c.at.Kind == kind:
		return c.agreedID(c.at.ID, name)
	case c.tab.Kind == kind && c.tab.ID != "" && c.arg(name) == "":
		c.project = c.tab.Project
		return c.tab.ID, nil
	}
	return c.arg(name), nil
}

// agreedID returns the id that the node or the argument has, and refuses two different ones.
func (c *Call) agreedID(ofNode, name string) (string, error) {
	id := c.arg(name)
	if id != "" && ofNode != "" && id != ofNode {
		return "", invalid("The node is %s, but %s is %s.", quote(ofNode), name, quote(id))
	}
	return cmp.Or(id, ofNode), nil
}

func (c *Call) offerRows(ctx context.Context, kind *resource.Kind, name string) (mcpclient.Record, error) {
	rows, err := c.candidates(ctx, kind, name)
	if err != nil {
		return mcpclient.Record{}, err
	}
	if slices.Contains(c.Command.On, treeview.Kind(kind.Noun)) {
		rows = slices.DeleteFunc(rows, func(row mcpclient.Record) bool { return !c.Command.appliesTo(row) })
	}
	switch {
	case len(rows) == 0:
		return mcpclient.Record{}, mcpclient.Errorf(mcpclient.NotFound, "There is no %s for %s%s", kind.Noun, c.Command.Title, c.in(ctx))
	case len(rows) == 1 && rows[0].ID != "" && !c.Command.Writes:
		return rows[0], nil
	}
	return c.pick(ctx, name, kind, rows)
}

func (c *Call) candidates(ctx context.Context, kind *resource.Kind, name string) ([]mcpclient.Record, error) {
	pager, err := c.Client.Walk(ctx, *kind.List, c.project, func(p *mcpclient.Pager) bool { return len(p.Rows) < mcpclient.PageSize })
	if err != nil {
		return nil, err
	} else if pager.Done {
		return pager.Rows, nil
	}
	found, err := c.search(ctx, kind, name)
	if err == nil && len(found.matches) > maxChoices {
		err = invalid("%s match %s. Narrow the search.", resource.Count(len(found.matches), kind.Noun), quote(found.query))
	}
	return found.matches, err
}

func (c *Call) pick(ctx context.Context, name string, kind *resource.Kind, rows []mcpclient.Record) (mcpclient.Record, error) {
	row, err := c.ChooseRow(ctx, name, c.Command.Title+": which "+kind.Noun+"?", kind, rows)
	if isMissing(err) && c.IsCLI {
		err = fmt.Errorf("%w Give one of:%s", err, listChoices(name, session.PickItems(kind, rows)))
	}
	return row, err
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

// rowName is what the row is called by its record or by the tree, or else its id. It sends nothing.
func (c *Call) rowName() string {
	record := c.record
	if record.JSON == "" {
		record, _ = c.Tree.KnownRow(c.row.Kind, c.project, c.row.ID)
	}
	return cmp.Or(record.Name(), c.row.ID)
}

// theRow names the row in a sentence, as in `the rule "Restock"`.
func (c *Call) theRow() string { return "the " + c.row.Kind.Noun + " " + quote(c.rowName()) }
