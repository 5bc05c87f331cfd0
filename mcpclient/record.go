package mcpclient

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A Record is one thing as the service sent it: a project, a task, a row of a
// list. It is kept as JSON text because the service adds and renames fields.
type Record struct {
	ID   string // "" if it has none
	JSON string
}

// NewRecord makes a record for something that the service did not send.
func NewRecord(id string, fields Params) Record {
	encoded, _ := encode(fields) // a failure leaves the record with its id alone
	return Record{ID: id, JSON: string(encoded)}
}

// Field returns the first of the paths that holds something. A path is a member's
// name, or names joined by dots.
func (r Record) Field(paths ...string) gjson.Result {
	for _, path := range paths {
		if value := gjson.Get(r.JSON, path); value.Type != gjson.Null && value.Raw != `""` {
			return value
		}
	}
	return gjson.Result{}
}

// Text returns [Record.Field] as text, with a number spelled as it was sent. It
// is "" for an object or an array.
func (r Record) Text(paths ...string) string {
	switch value := r.Field(paths...); value.Type {
	case gjson.String:
		return value.Str
	case gjson.JSON:
		return ""
	default:
		return value.Raw
	}
}

// Name returns what a person would call the record, or "".
func (r Record) Name() string { return r.Text("name", "title", "email", "display_name", "username") }

// A Shape says how to find one kind of record in a payload.
type Shape struct {
	Wrappers []string // members under which the service may put it
	IDs      []string // names that its id may have
}

// The shapes of the records that this package reads.
var (
	ProfileShape = Shape{[]string{"profile", "user"}, []string{"user_id", "id"}}
	ProjectShape = Shape{[]string{"project"}, []string{"id", "project_id"}}
)

// Profile returns the signed-in account.
func (c *Client) Profile(ctx context.Context) (Record, error) {
	return ProfileShape.Of(c.Call(ctx, 0, ActionGetProfile, nil))
}

// Project returns a project's record, which may hold secrets.
func (c *Client) Project(ctx context.Context, project ProjectID) (Record, error) {
	return ProjectShape.Of(c.Call(ctx, project, ActionGetProject, nil))
}

// Of is [Shape.Parse] for the outcome of a call.
func (s Shape) Of(payload jsontext.Value, err error) (Record, error) {
	if err != nil {
		return Record{}, err
	}
	return s.Parse(payload)
}

// Parse finds the record in a payload. A payload that has an id is the record
// itself, whatever its members are called.
func (s Shape) Parse(payload jsontext.Value) (Record, error) {
	value := gjson.ParseBytes(payload)
	if !value.IsObject() {
		return Record{}, badReply("holds no record")
	}
	for _, wrapper := range append([]string{"data"}, s.Wrappers...) {
		o := members(value)
		if inner := o[wrapper]; inner.IsObject() && !isRecord(o) && (wrapper != "data" || !o.has(s.IDs...)) {
			value = inner
		}
	}
	return s.record(value.Raw), nil
}

func (s Shape) record(text string) Record {
	r := Record{JSON: text}
	r.ID = r.Text(s.IDs...)
	return r
}
