package emulator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// List names one of a project's lists of rows.
type List string

// A project's lists. Users are not among them: only their number is kept.
const (
	Assets       List = "assets"
	Rules        List = "rules"
	Tasks        List = "tasks"
	Buffs        List = "buffs"
	Transactions List = "transactions"
)

// idKey is the member that holds a stored row's id.
func (l List) idKey() string {
	switch l {
	case Buffs:
		return "buff_id"
	case Transactions:
		return "payment_id"
	default:
		return "id"
	}
}

type projectState struct {
	id        int64
	record    *node // name, description, is_active and timestamps
	role      Permission
	anonymous bool
	data      *node
	sandboxes []*sandbox // the open ones, oldest first
	forks     int        // how many there have been
	lagging   struct {   // the rules that reads still show, and for how many more reads
		rules []*node
		reads int
	}
	users    int
	members  map[int64]member // those who were added or changed; the others are derived
	requests int
	cents    int64
	paidAt   time.Time
	lists    map[List][]*node
}

// addProject makes an empty project. The caller holds the lock.
func (s *Server) addProject(id int64, name, description string, created time.Time) *projectState {
	p := &projectState{
		id: id, role: AllPermissions, data: object("config", object()), paidAt: created,
		members: map[int64]member{}, lists: map[List][]*node{},
		record: object("id", id, "name", name, "description", description, "is_active", true, "created_at", created, "updated_at", created),
	}
	s.projects[id] = p
	return p
}

func (l List) index(rows []*node, id string) int {
	return slices.IndexFunc(rows, func(row *node) bool { return row.get(l.idKey()).text() == id })
}

func (p *projectState) row(list List, id string) (*node, *failure) {
	return p.rowAmong(p.lists[list], list, id)
}

func (p *projectState) rowAmong(rows []*node, list List, id string) (*node, *failure) {
	if i := list.index(rows, id); i >= 0 {
		return rows[i], nil
	}
	return nil, missing("Project %d has no %q among its %s.", p.id, id, list)
}

// addRow adds a row whose id is new.
func (p *projectState) addRow(list List, row *node) *node {
	p.lists[list] = append(p.lists[list], row)
	return row
}

// setRow replaces the row with the same id, or adds it at the end.
func (p *projectState) setRow(list List, row *node) *node {
	i := list.index(p.lists[list], row.get(list.idKey()).text())
	if i < 0 {
		return p.addRow(list, row)
	}
	p.lists[list][i] = row
	return row
}

func (p *projectState) deleteRow(list List, row *node) {
	p.lists[list] = slices.DeleteFunc(p.lists[list], func(other *node) bool { return other == row })
}

func (s *Server) project(id int64) *projectState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.projects[id]
}

func (s *Server) withProject(id int64, use func(*projectState)) {
	p := s.project(id)
	if p == nil {
		panic(fmt.Sprintf("emulator: there is no project %d", id))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	use(p)
}

func splitPath(path string) []string {
	if path == "" {
		return nil
	}
	return strings.Split(path, ".")
}

// Data returns the true data at a dotted path, with nothing hidden or masked.
// The empty path is the whole document, and a missing value is "".
func (s *Server) Data(project int64, path string) (text string) {
	s.withProject(project, func(p *projectState) { text = p.data.get(splitPath(path)...).source() })
	return text
}

// SetData replaces the data at a dotted path, making the objects on the way.
// The empty path is the whole document, and empty text deletes the value.
func (s *Server) SetData(project int64, path, text string) {
	var value *node
	if text != "" {
		value = mustParse(text)
	}
	s.withProject(project, func(p *projectState) {
		if names := splitPath(path); value != nil || p.data.get(names...) != nil {
			p.data = cmp.Or(p.data.withPath(names, value), object())
		}
		s.notify(project)
	})
}

// Row returns a stored row, or "" if there is none with that id.
func (s *Server) Row(project int64, list List, id string) (text string) {
	s.withProject(project, func(p *projectState) {
		row, _ := p.row(list, id)
		text = row.source()
	})
	return text
}

// Rows returns every stored row of a list.
func (s *Server) Rows(project int64, list List) (texts []string) {
	s.withProject(project, func(p *projectState) {
		for _, row := range p.lists[list] {
			texts = append(texts, row.String())
		}
	})
	return texts
}

// SetRow replaces the row that has the same id, or adds it. The id is under
// "buff_id" for a buff, "payment_id" for a transaction, and otherwise "id".
func (s *Server) SetRow(project int64, list List, text string) {
	row := mustParse(text)
	s.withProject(project, func(p *projectState) {
		p.setRow(list, row)
		s.notify(project)
	})
}

// SetRows replaces a whole list.
func (s *Server) SetRows(project int64, list List, texts ...string) {
	rows := make([]*node, len(texts))
	for i, text := range texts {
		rows[i] = mustParse(text)
	}
	s.withProject(project, func(p *projectState) { p.lists[list] = rows })
}

// SetUsers changes how many users a project has.
func (s *Server) SetUsers(project int64, count int) {
	s.withProject(project, func(p *projectState) { p.users = count })
}

// ProjectName returns a project's name.
func (s *Server) ProjectName(project int64) (name string) {
	s.withProject(project, func(p *projectState) { name = p.record.get("name").text() })
	return name
}

// SetProjectName renames a project.
func (s *Server) SetProjectName(project int64, name string) {
	s.withProject(project, func(p *projectState) { p.record = p.record.with("name", name) })
}
