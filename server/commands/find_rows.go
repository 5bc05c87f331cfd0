package commands

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// Find searches a list as the find command does, and returns the matching rows
// as an array, with a sentence about them. project may be 0.
func (r *Runner) Find(ctx context.Context, request *session.Request, project mcpclient.ProjectID, section, query string) (rows jsontext.Value, message string, err error) {
	if strings.TrimSpace(section) == "" || strings.TrimSpace(query) == "" {
		return nil, "", invalid("Give both a section and a query.")
	}
	c := &Call{Request: request, Runner: r, Command: Named("find"), args: map[string]string{"section": section, "query": query}, project: project}
	kind, err := c.findList(ctx, "")
	if err != nil {
		return nil, "", err
	}
	found, err := c.search(ctx, kind, "query")
	rows, message = found.all(kind)
	return rows, message, err
}

func (found searchResult) all(kind *resource.Kind) (rows jsontext.Value, message string) {
	texts := make([]string, len(found.matches))
	for i, match := range found.matches {
		texts[i] = match.JSON
	}
	return rawjson.Array(texts), "Found " + resource.Count(len(texts), kind.Noun) + "." + found.caveat
}
