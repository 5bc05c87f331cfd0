package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/session"
)

const (
	keysInAdvice      = 40
	changesInQuestion = 12
	maxKeyLength      = 100
	versionLength     = 12
)

// A documentVersion is what a version that a model holds stands for.
type documentVersion struct{ uri, version string }

func (b *Toolbox) newVersion(at resource.Ref, version string) string {
	name := rand.Text()[:versionLength]
	b.versions.Add(name, documentVersion{at.URI(), version})
	return name
}

// address returns the place that a URI names, if a model may go there.
func (c *call) address(ctx context.Context, uri string, writes bool) (resource.Ref, error) {
	at, err := resource.ParseURI(strings.TrimSpace(uri))
	if err == nil {
		err = c.policy.checkProject(at.Project)
	}
	if err == nil {
		err = c.checkDocumentPath(ctx, at, writes)
	}
	return at, err
}

type readArguments struct {
	URI string `json:"uri" jsonschema:"Such as agentstack:/project/4107/data/config.json."`
	paging
}

func (c *call) readDocument(ctx context.Context, args readArguments) (string, error) {
	at, err := c.address(ctx, args.URI, false)
	if err != nil {
		return "", err
	}
	document, err := c.runner.Documents.Read(ctx, c.request, at.URI())
	if err != nil {
		return "", err
	}
	shown := hideAt(at, jsontext.Value(document.Text))
	isWhole := len(shown) <= maxResultLength && c.offset == 0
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
	header := mcpclient.Line(document.Title, maxFailureLength) + "\n" + mcpclient.Line(state, maxFailureLength) + "\n\n"
	return c.part(longResult{header: header, text: string(shown), advice: partsOf(at, gjson.ParseBytes(shown))})
}

// partsOf says how to read less than the document at a place, which holds value.
func partsOf(at resource.Ref, value gjson.Result) string {
	if !at.IsData() {
		return "For fewer rows, use agentstack_find."
	}
	at = resource.Ref{Project: at.Project, Kind: resource.Data, Path: at.Root()}.Child("KEY")
	advice := "Each key of an object is a document too, at " + at.URI() + "."
	var keys []string
	for key := range value.ForEach {
		if key.Type != gjson.String || len(keys) == keysInAdvice {
			break
		}
		keys = append(keys, mcpclient.Line(resource.Escape(key.Str), maxKeyLength))
	}
	if len(keys) > 0 {
		advice += " Keys here include: " + strings.Join(keys, ", ") + "."
	}
	return advice
}

type saveArguments struct {
	URI     string `json:"uri" jsonschema:"The URI that was read."`
	Text    string `json:"text" jsonschema:"The whole document as JSON text, with your changes."`
	Version string `json:"version" jsonschema:"The version from the last read or save of this URI."`
}

// saveDocument takes the changes from what the model saw to what it sent, and
// makes them in the true text. So a secret is kept without ever being shown.
func (c *call) saveDocument(ctx context.Context, args saveArguments) (string, error) {
	at, err := c.address(ctx, args.URI, true)
	if err != nil {
		return "", err
	}
	uri, store := at.URI(), c.runner.Documents
	if !at.Writable() {
		return "", documents.ReadOnlyError(uri)
	}
	if err := c.request.Session.CheckWritable(); err != nil {
		return "", err
	}
	read, _ := c.versions.Get(strings.TrimSpace(args.Version))
	if read.uri != uri {
		return "", mcpclient.Errorf(mcpclient.Conflict, "Nothing was saved: that is not a version of this document. Read it again.")
	}
	base, err := store.Base(ctx, c.request, uri, read.version)
	if err != nil {
		return "", err
	}
	edited, err := jsonc.Parse(args.Text)
	if err != nil {
		return "", refuse("The text is not valid JSON: %w.", err)
	}
	edits := rawjson.Diff(hideAt(at, base), edited, nil)
	if len(edits) == 0 {
		return "Nothing was saved: the text has no changes.", nil
	}
	mentioned, err := c.checkChanges(at, edits)
	if err != nil {
		return "", err
	}
	mine := rawjson.Apply(base, edits)
	if path, found := uncoveredSecret(base, mine); found {
		return "", refuse("Nothing was saved: it would rename the secret at %s, which would then show. The user can do that in their editor.", quote(path))
	}
	plan, err := changes.Diff(at, base, mine)
	if err != nil {
		return "", err // before the person is asked for nothing
	}
	// --allow answers this question alone. The engine asks its own, such as before a mass deletion.
	change := session.Change{Project: at.Project, Summary: "save " + mcpclient.Line(at.Name()+".json", maxCellLength), Verb: "Save"}
	var risk string
	if at.Kind.Risk != nil {
		risk = at.Kind.Risk(mcpclient.Record{JSON: string(base)}, mcpclient.Record{JSON: string(mine)})
	}
	change.Detail = risk + "\n" + plan.Text(changesInQuestion) + "\n"
	if ctx, err = c.approve(ctx, change, at.Kind.SavingAction(), risk != "" || c.mentionsProtected(mentioned)); err != nil {
		return "", err
	}
	saved, err := store.Save(ctx, c.request, documents.Edit{URI: uri, Text: string(mine), Version: read.version})
	if _, clashed := errors.AsType[*documents.SaveError](err); clashed && !errors.Is(err, errCannotAsk) {
		return "", fmt.Errorf("%w Read the document again before you save it.", err)
	} else if err != nil {
		return "", err
	}
	return mcpclient.Line(saved.Message, maxResultLength) + "\nversion: " + c.newVersion(at, saved.Version), nil
}

// checkChanges refuses a change to anything that was redacted, and returns the
// projects that a record now mentions. Data is inert, so what it mentions does
// not count, except where the service keeps its own records in it.
func (c *call) checkChanges(at resource.Ref, edits []rawjson.Change) (mentioned []mcpclient.ProjectID, _ error) {
	for _, change := range edits {
		path := change.Path.String()
		before, after := inspect("", gjson.ParseBytes(change.Before)), inspect(path, gjson.ParseBytes(change.After))
		if before.holdsMask || after.holdsMask || strings.Contains(path, redact.Mask) {
			return nil, refuse("Nothing was saved: the change at %s would remove, move or overwrite a secret. Leave each %s where it is, "+
				"and an array that holds one as it is. The user can edit those in their editor.", quote(path), redact.Mask)
		}
		if top := slices.Concat(at.Root(), change.Path, []string{""})[0]; !at.IsData() || top == "logic" || top == "assets" || top == "ecosystem" {
			if err := c.policy.checkFindings(c.request.Catalog.Current(), after); err != nil {
				return nil, err
			}
			mentioned = append(mentioned, after.projects...)
		}
	}
	return mentioned, nil
}
