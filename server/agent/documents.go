package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/treeview"
)

const (
	saveTool          = "agentstack_save_document"
	keysInAdvice      = 40
	changesInQuestion = 12
	valueInQuestion   = 100
	versionLength     = 12
)

// A documentVersion is what a version that a model holds stands for.
type documentVersion struct{ uri, version string }

func (b *Toolbox) newVersion(at resource.Ref, version string) string {
	name := rand.Text()[:versionLength]
	b.versions.Add(name, documentVersion{at.URI(), version})
	return name
}

// address returns the place that the call's URI names, if a model may go there.
func (c *call) address() (resource.Ref, error) {
	at, err := resource.ParseURI(strings.TrimSpace(c.arguments["uri"].Str))
	if err != nil {
		return at, err
	}
	if path := at.Path.String(); at.IsData() && leadsIntoSecret(path) {
		return at, secretPathError(path)
	}
	return at, c.policy.checkProject(at.Project)
}

func (c *call) readDocument(ctx context.Context) (string, error) {
	at, err := c.address()
	if err != nil {
		return "", err
	}
	document, err := c.runner.Documents.Read(ctx, c.request, at.URI())
	if err != nil {
		return "", err
	}
	shown := redact.JSON(jsontext.Value(document.Text))
	isWhole := len(shown) <= maxResultLength && c.arguments["offset"].Int() == 0
	var state string
	switch {
	case document.Incomplete != "":
		state = "read-only: " + document.Incomplete + " " + partsOf(at, gjson.Result{})
	case document.ReadOnly:
		state = "read-only"
	case !isWhole:
		state = "no version: only a document that was shown whole can be saved"
	default:
		state = "version: " + c.newVersion(at, document.Version)
	}
	text, err := c.window(string(shown), partsOf(at, gjson.ParseBytes(shown)))
	return fmt.Sprintf("%s\n%s\n\n%s", mcpclient.Line(document.Title, maxFailureLength), mcpclient.Line(state, maxFailureLength), text), err
}

// partsOf says how to read less than the document at a place, which holds value.
func partsOf(at resource.Ref, value gjson.Result) string {
	if !at.IsData() {
		return "For fewer rows, use agentstack_execute with limit and offset in params."
	}
	at = resource.Ref{Project: at.Project, Kind: resource.Data, Path: at.Root()}.Child("KEY")
	advice := "Each key of an object is a document too, at " + at.URI() + "."
	var keys []string
	for key := range value.ForEach {
		if key.Type != gjson.String || len(keys) == keysInAdvice {
			break
		}
		keys = append(keys, mcpclient.Line(resource.Escape(key.Str), valueInQuestion))
	}
	if len(keys) > 0 {
		advice += " Keys here include: " + strings.Join(keys, ", ") + "."
	}
	return advice
}

// saveDocument takes the changes from what the model saw to what it sent, and
// makes them in the true text. So a secret is kept without ever being shown.
func (c *call) saveDocument(ctx context.Context) (string, error) {
	at, err := c.address()
	if err != nil {
		return "", err
	}
	uri, store := at.URI(), c.runner.Documents
	if !documents.IsWritable(uri) {
		return "", documents.ReadOnlyError(uri)
	}
	if err := c.request.Session.CheckWritable(); err != nil {
		return "", err
	}
	read, _ := c.versions.Get(strings.TrimSpace(c.arguments["version"].Str))
	if read.uri != uri {
		return "", mcpclient.Errorf(mcpclient.Conflict, "Nothing was saved: that is not a version of this document. Read it again.")
	}
	base, err := store.Base(ctx, c.request, uri, read.version)
	if err != nil {
		return "", err
	}
	edited, err := jsonc.Parse(c.arguments["text"].Str)
	if err != nil {
		return "", refuse("The text is not valid JSON: %w.", err)
	}
	changes := rawjson.Diff(redact.JSON(base), edited, nil)
	if len(changes) == 0 {
		return "Nothing was saved: the text has no changes.", nil
	}
	mentioned, err := c.checkChanges(at, changes)
	if err != nil {
		return "", err
	}
	edit := documents.Edit{URI: uri, Text: string(rawjson.Apply(base, changes)), Version: read.version}
	if _, err := documents.Changes(uri, string(base), edit.Text); err != nil {
		return "", err // before the person is asked for nothing
	}
	change := session.Change{Project: at.Project, Summary: "save " + mcpclient.Line(strings.SplitN(uri, "/", 4)[3], maxCellLength), Detail: describeChanges(changes), Verb: "Save"}
	if ctx, err = c.approve(ctx, change, at.Kind.SavingAction(), mentioned); err != nil {
		return "", err
	}
	saved, err := store.Save(ctx, c.request, edit)
	if _, clashed := errors.AsType[*documents.SaveError](err); clashed {
		return "", fmt.Errorf("%w Read the document again before you save it.", err)
	} else if err != nil {
		return "", err
	}
	return mcpclient.Line(saved.Message, maxResultLength) + "\nversion: " + c.newVersion(at, saved.Version), nil
}

// checkChanges refuses a change to anything that was redacted, and returns the
// projects that a rule or an asset now mentions. Data is inert, so what it
// mentions does not count.
func (c *call) checkChanges(at resource.Ref, changes []rawjson.Change) (mentioned []mcpclient.ProjectID, _ error) {
	for _, change := range changes {
		path := change.Path.String()
		before, after := inspect("", gjson.ParseBytes(change.Before)), inspect(path, gjson.ParseBytes(change.After))
		if before.holdsMask || after.holdsMask || strings.Contains(path, redact.Mask) {
			return nil, refuse("Nothing was saved: the change at %s would remove, move or overwrite a secret. Leave each %s where it is, "+
				"and an array that holds one as it is. The user can edit those in their editor.", quote(path), redact.Mask)
		}
		if !at.IsData() {
			if err := c.policy.checkFindings(c.request.Catalog.Current(), after); err != nil {
				return nil, err
			}
			mentioned = append(mentioned, after.projects...)
		}
	}
	return mentioned, nil
}

// describeChanges puts deletions first, so that no other change can crowd one out.
func describeChanges(changes []rawjson.Change) string {
	var deletions, others []string
	for _, change := range changes {
		path := mcpclient.Line(cmp.Or(change.Path.String(), "the whole value"), valueInQuestion)
		switch after := runbook.Preview(change.After, valueInQuestion); {
		case change.After == nil:
			deletions = append(deletions, "delete "+path)
		case redact.HidesAt(path, change.After.Kind()):
			others = append(others, "set "+path+" to "+redact.Mask)
		case change.Before == nil:
			others = append(others, "add "+path+" as "+after)
		default:
			others = append(others, fmt.Sprintf("change %s from %s to %s", path, runbook.Preview(change.Before, valueInQuestion), after))
		}
	}
	parts := append(deletions, others...)
	if more := len(parts) - changesInQuestion; more > 0 {
		parts = append(parts[:changesInQuestion], "and make "+treeview.Count(more, "more change"))
	}
	return "It would " + strings.Join(parts, "; ") + "."
}
