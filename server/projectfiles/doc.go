// Package projectfiles keeps a project's settings, data and records as a folder of JSON files.
//
//	agentstack-project.json   the format's version, and what is managed
//	settings.json, data/KEY.json, rules/NAME.json, …
//	overrides/ID.json         values for one project, by file
//	.synced/ID.json           for one origin and project: each file's id and base
//
// [Compare] sets the files and the service against the base, and labels each path
// that differs as yours, theirs or a conflict. Its [Plan] is then shown, applied as
// one [changes.Plan], or pulled into the files.
//
// The comparison is made between views, in which a marker stands for each value that
// may not be written down (template.go, view.go). Real values return only in apply.go.
package projectfiles
