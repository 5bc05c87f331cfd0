package mcpclient

import "context"

const (
	// PageSize is how many rows are asked for at a time.
	PageSize = 100
	// MaxRows is the longest list that is read.
	MaxRows = 1_000_000
)

// A List is one of the service's paged lists.
type List struct {
	Action string
	Shape  Shape
	Rows   []string // names that the array of rows may have
	// Filter returns members to send besides limit and offset.
	Filter func(project ProjectID) string
	// An Unpaged list is not documented to take limit and offset, so its first page is asked for without them.
	Unpaged bool
	// Counted names the project's figure that has the list's length, if there is one.
	Counted []string

	// Body names members of which a whole record has some and a summary none. It is
	// nil if rows are always whole. A Projected list gives whole rows when asked to.
	Body      []string
	Projected bool
	// Get reads one record whole, by its id as IDParam.
	Get, IDParam string
}

// The lists that this package reads. Package resource has the others.
var (
	Projects = List{Action: ActionListProjects, Shape: ProjectShape, Rows: []string{"projects"}}
	Tasks    = List{
		Action: Declare("scheduler.list_tasks", Reads), Rows: []string{"tasks"}, Unpaged: true, Body: []string{"payload"},
		Shape: Shape{Wrappers: []string{"task"}, IDs: []string{"task_id", "id", "uuid"}},
	}
)

// Tasks returns every scheduler task of a project.
func (c *Client) Tasks(ctx context.Context, project ProjectID) ([]Record, error) {
	return c.All(ctx, Tasks, project)
}
