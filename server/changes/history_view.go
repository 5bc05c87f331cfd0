package changes

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/treeview"
)

// Note says in a word or two what is special about the entry, or "".
func (e Entry) Note() string {
	switch {
	case e.Status == Undone:
		return "undone"
	case e.Status == NotSent:
		return "never landed"
	case e.Status == Unsure:
		return "may not have landed"
	case e.NotReversible != "":
		return "not reversible"
	case e.Sandboxed:
		return "may be in a sandbox"
	}
	return ""
}

// Eviction says how many entries are gone, or "".
func (h History) Eviction() string {
	if dropped := h.Dropped(); dropped > 0 {
		return fmt.Sprintf("%s dropped: a project keeps %d, within %d MiB", resource.Count(dropped, "older entry"), MaxEntries, maxHistoryBytes>>20)
	}
	return ""
}

// Rows describes the history for the tree.
func (h History) Rows() (treeview.History, error) {
	entries, err := h.Entries()
	rows := treeview.History{Eviction: h.Eviction()}
	for _, entry := range entries {
		var when string
		if !entry.Time.IsZero() {
			when = resource.ShortMoment(entry.Time)
		}
		rows.Entries = append(rows.Entries, treeview.HistoryEntry{
			ID: entry.ID, Title: entry.Title, Description: resource.Join(entry.Note(), entry.Summary, when, entry.By),
			CanBeUndone: entry.NotReversible == "" && (entry.Status == Landed || entry.Status == Unsure),
		})
	}
	return rows, err
}

// Report returns an entry with its changes, as a document.
func (h History) Report(entry Entry) (jsontext.Value, error) {
	changes, err := h.Changes(entry)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		c.Theirs = nil // it was the base
	}
	return rawjson.Marshal(struct {
		ID            string `json:"id"`
		Title         string `json:"title,omitzero"`
		Time          string `json:"time,omitzero"`
		By            string `json:"by,omitzero"`
		Status        Status `json:"status,omitzero"`
		Summary       string `json:"summary,omitzero"`
		NotReversible string `json:"notReversible,omitzero"`
		Changes       []Row  `json:"changes,omitempty"`
	}{entry.ID, entry.Title, resource.FormatMoment(entry.Time), entry.By, entry.Status, entry.Summary, entry.NotReversible, Rows(changes)}), nil
}

// Line writes the entry as a row of a listing.
func (e Entry) Line() string {
	line := fmt.Sprintf("%4s  %s  %-6s  %s", e.ID, resource.FormatMoment(e.Time), mcpclient.Line(e.By, 20), mcpclient.Line(e.Title, 200))
	// The summary of a new or deleted record says no more than the title.
	if _, subject, _ := strings.Cut(e.Summary, " "); e.Summary != "" && (!strings.HasPrefix(subject, "the ") || !strings.Contains(e.Title, subject)) {
		line += ": " + mcpclient.Line(e.Summary, 200)
	}
	return strings.TrimSuffix(line+"  ["+e.Note()+"]", "  []")
}
