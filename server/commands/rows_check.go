package commands

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/tables"
)

const (
	userColumn  = "user_id"
	emailColumn = "email"
	// An error names at most this many of a file's problems.
	maxRowProblems = 20
)

// A row is one line of a file, checked and typed.
type row struct {
	RowReport
	// key stands for its values in the progress record. Equal rows are numbered.
	key       string
	repeats   int              // the line of the first equal row, or 0
	values    []jsontext.Value // for each cell of the runbook; nil leaves the parameter out
	isUnique  bool             // no other row is equal
	hadFailed bool             // in an earlier run
	err       error            // why it failed in this run
	wrote     bool             // a step of it has written in this run
	sandboxed bool             // the service's answer to such a step names a sandbox
}

// declaredType splits "gems:number", the way to type a cell that has no type in the schema.
func declaredType(column string) (name, jsonType string) {
	if at := strings.LastIndex(column, ":"); at > 0 && slices.Contains([]string{"string", "integer", "number", "boolean", "object", "array"}, column[at+1:]) {
		return column[:at], column[at+1:]
	}
	return column, ""
}

func isColumn(name, other string) bool { return tables.Fold(name) == tables.Fold(other) }

// wantedColumns returns a column for each cell. If one is user_id, it appends email, which can stand in for it.
func wantedColumns(cells []runbook.Cell) (wanted []tables.Want) {
	for _, cell := range cells {
		name, _ := declaredType(cell.Column)
		if wanted = append(wanted, tables.Want{Name: name}); isColumn(name, userColumn) {
			wanted[len(wanted)-1].Group = userColumn
		}
	}
	if slices.ContainsFunc(wanted, func(want tables.Want) bool { return want.Group != "" }) {
		wanted = append(wanted, tables.Want{Name: emailColumn, Group: userColumn})
	}
	return wanted
}

// check reads the rows, and puts each through every check of a single run. It sends only reads.
func (run *rowRun) check(ctx context.Context, content []byte) error {
	wanted := wantedColumns(run.file.Cells(catalog.Builtin()))
	if len(wanted) == 0 {
		_, err := run.file.Plan(run.Env(ctx, run.request, run.file), "")
		return cmp.Or(err, invalid(`Nothing was sent: the runbook would do the same for every row. Refer to a cell as {"from": "row.COLUMN"}.`))
	}
	lines, err := tables.Read(content, wanted)
	if err != nil {
		return invalid("Nothing was sent: %s cannot be used. %w", run.sourceName(), err)
	}
	run.env = run.Env(ctx, run.request, run.file)
	if _, err := run.file.Plan(run.env, ""); errors.As(err, new(*runbook.SchemaError)) {
		return err // no row can mend it
	}
	run.cells = run.file.Cells(run.env.Catalog)
	namesUsers := wanted[len(wanted)-1].Group != ""
	if err := run.settleProject(ctx, namesUsers); err != nil {
		return err
	}
	if namesUsers && slices.ContainsFunc(lines, func(line tables.Row) bool { return needsLookup(wanted, line) }) {
		if err := run.readUsers(ctx); err != nil {
			return err
		}
	}

	var problems []RowReport
	firsts, counts := map[string]*row{}, map[string]int{}
	for _, line := range lines {
		if ctx.Err() != nil {
			return mcpclient.Interrupted(ctx)
		}
		r := &row{RowReport: RowReport{Line: line.Line}, isUnique: true}
		if err := run.checkRow(r, line); err != nil {
			problems = append(problems, RowReport{Line: line.Line, Reason: strings.TrimPrefix(err.Error(), "Nothing was sent. ")})
			continue
		}
		digest := run.digestOf(r)
		if first := firsts[digest]; first != nil {
			r.repeats, r.isUnique, first.isUnique = first.Line, false, false
		} else {
			firsts[digest] = r
		}
		counts[digest]++
		r.key, run.rows = fmt.Sprintf("%s-%d", digest, counts[digest]), append(run.rows, r)
	}
	if len(problems) > 0 {
		return invalid("Nothing was sent: %s of %s cannot be run.\n%s",
			resource.Count(len(problems), "row"), run.sourceName(), strings.Join(byReason(problems, maxRowProblems), "\n"))
	}
	return nil
}

func (run *rowRun) settleProject(ctx context.Context, namesUsers bool) (err error) {
	actions := run.file.Actions()
	mayWrite := slices.ContainsFunc(actions, func(action string) bool { return !run.env.Catalog.IsRead(action) })
	if mayWrite && !run.DryRun {
		err = run.request.Session.CheckWritable()
	}
	if run.project = run.file.Target(run.env); err == nil && (namesUsers || slices.ContainsFunc(actions, run.env.Catalog.NeedsProject)) {
		run.project, err = run.request.Project(ctx, run.project, session.Access(mayWrite))
	}
	return err
}

func needsLookup(wanted []tables.Want, line tables.Row) bool {
	at := slices.IndexFunc(wanted, func(want tables.Want) bool { return want.Group != "" })
	return line.Cells[at].Text == "" && line.Cells[len(wanted)-1].Text != ""
}

func (run *rowRun) readUsers(ctx context.Context) error {
	reading, progress := run.request.UI.Progress(ctx, "Looking up users")
	defer progress.End()
	users, err := run.request.Client.All(reading, *resource.Users.List, run.project)
	if err != nil {
		return mcpclient.Errorf(mcpclient.KindOf(err), "Nothing was sent, since the emails could not be looked up. %w", err)
	}
	run.userIDs = make(map[string][]string, len(users))
	for _, user := range users {
		email := strings.ToLower(strings.TrimSpace(user.Text(emailColumn)))
		run.userIDs[email] = append(run.userIDs[email], user.ID)
	}
	return nil
}

func (run *rowRun) checkRow(r *row, line tables.Row) error {
	for i, cell := range run.cells {
		value, err := run.value(cell, line.Cells[i], line.Cells[len(line.Cells)-1])
		if err != nil {
			return err
		}
		r.values = append(r.values, value)
	}
	plan, err := run.plan(r)
	switch {
	case err != nil:
		return err
	case plan.Project != 0 && plan.Project != run.project:
		return fmt.Errorf("It names project %s, and all rows run in one project.", plan.Project)
	case plan.Len() == 0:
		return errors.New("A recipe cannot be run for each row.")
	case run.first == nil:
		run.first = plan
	}
	return nil
}

// value types the cell that a line has for a place in the runbook. email is the line's last cell.
func (run *rowRun) value(place runbook.Cell, cell, email tables.Cell) (jsontext.Value, error) {
	name, jsonType := declaredType(place.Column)
	param := place.Param
	if isColumn(name, userColumn) && (param == nil || len(param.Types) == 0) {
		jsonType = cmp.Or(jsonType, "integer")
	}
	if jsonType != "" {
		param = &catalog.Param{Types: []string{jsonType}}
	}
	switch {
	case isColumn(name, emailColumn):
		cell = tables.Cell{Text: strings.ToLower(strings.TrimSpace(cell.Text))}
	case isColumn(name, userColumn) && cell.Text == "" && email.Text != "":
		ids := run.userIDs[strings.ToLower(strings.TrimSpace(email.Text))]
		if len(ids) == 0 {
			return nil, fmt.Errorf("No user has the email %s.", quote(email.Text))
		} else if len(ids) > 1 {
			return nil, fmt.Errorf("Several users have the email %s.", quote(email.Text))
		}
		cell = tables.Cell{Text: ids[0]}
	case isColumn(name, userColumn) && cell.Text == "":
		return nil, errors.New("It has neither a user_id nor an email.")
	}
	if cell.Text == "" {
		if !mayBeBlank(place.Param) {
			return nil, fmt.Errorf("The cell %s is blank.", quote(name))
		}
		return nil, nil
	}
	value, err := cell.As(param)
	if errors.Is(err, tables.ErrUntyped) {
		return nil, fmt.Errorf(`The action's schema gives %s no type, so name one in the runbook: "row.%[2]s:number", or "row.%[2]s:string" for text.`, quote(name), mcpclient.Line(name, 80))
	} else if err != nil && redact.HidesAt(name, '"') {
		return nil, fmt.Errorf("The cell %s %w.", quote(name), err)
	} else if err != nil {
		return nil, fmt.Errorf("The cell %s holds %s, which %w.", quote(name), quote(cell.Text), err)
	}
	return value, nil
}

// mayBeBlank reports whether a blank cell can leave a parameter out. For a number,
// a flag or a choice the service would put in a default that nobody has seen.
func mayBeBlank(p *catalog.Param) bool {
	return p != nil && !p.Required && !p.NamesTarget() && !p.Allows("integer") && !p.Allows("boolean") && len(p.Enum) == 0
}

// plan fills a row in. Plans are not kept, since they are many times the size of their rows.
func (run *rowRun) plan(r *row) (*runbook.Plan, error) {
	filled, err := run.file.WithRow(run.cells, r.values)
	if err != nil {
		return nil, err
	}
	plan, err := filled.Plan(run.env, "")
	if err != nil {
		return nil, fmt.Errorf("The runbook fails its check with this row. %s", strings.TrimPrefix(err.Error(), "Nothing was sent. "))
	}
	return plan, nil
}

// digestOf is the same for a row after a spreadsheet has saved 4.50 as 4.5, and whatever
// the types and the order of its values. Progress records hold it, so it must never change.
func (run *rowRun) digestOf(r *row) string {
	var cells []string
	for i, value := range r.values {
		text := string(value)
		if value.Kind() == '"' {
			text = gjson.Parse(text).Str
		}
		if kind := catalog.TypeOf(text); (kind == "number" || kind == "integer") && strings.Contains(text, ".") && !strings.ContainsAny(text, "eE") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
		name, _ := declaredType(run.cells[i].Column)
		cells = append(cells, tables.Fold(name)+"="+string(rawjson.Quote(text)))
	}
	slices.Sort(cells)
	digest := sha256.Sum256([]byte(strings.Join(slices.Compact(cells), "\n")))
	return fmt.Sprintf("%x", digest[:12])
}
