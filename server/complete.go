package server

import (
	"context"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/wire"
)

// completeArgument offers the values of a command's argument. A row is found by its label too.
func (s *server) completeArgument(ctx context.Context, params wire.CompleteParams) ([]string, error) {
	const maxActions = 200
	values := []string{}
	offer := func(value, label string) {
		if strings.Contains(strings.ToLower(value+" "+label), strings.ToLower(params.Typed)) && !strings.ContainsAny(value, " \t\r\n\"") {
			values = append(values, value)
		}
	}
	command, conn := commands.Named(params.Command), s.session.Connect(ctx)
	isFlag := func(p wire.ParamInfo) bool { return p.Name == params.Argument && p.Type == "boolean" }
	switch kind := kindOfArgument(params.Argument); {
	case command == nil:
	case slices.ContainsFunc(append(command.Info().Params, commands.CommonParams()...), isFlag):
		offer("true", "")
		offer("false", "")
	case params.Argument == "action":
		for _, action := range s.withCatalog(ctx).Catalog.Current().Search(params.Typed, maxActions) {
			values = append(values, action.ID)
		}
	case params.Argument == "section":
		for _, kind := range resource.Lists() {
			offer(kind.Name, kind.Label)
		}
	case params.Argument == "projectId" && conn.SignedIn() && conn.Client != nil:
		projects, _ := conn.Projects(ctx) // after a failure, those at hand
		for _, project := range projects {
			offer(project.ID, project.Name())
		}
	case kind != nil && conn.Selected().ID != 0:
		for _, node := range conn.Tree.Children(ctx, kind.Of(conn.Selected().ID).NodeID()) {
			if row, ok := resource.ParseNodeID(node.ID); ok && string(node.Kind) == kind.Noun {
				offer(row.ID, node.Label)
			}
		}
	}
	return values, ctx.Err()
}

// kindOfArgument returns the kind whose rows an argument such as ruleId, paymentId or user names, or nil.
func kindOfArgument(name string) *resource.Kind {
	noun := strings.TrimSuffix(name, "Id")
	for _, kind := range resource.Lists() {
		if noun == kind.Noun || noun+"_id" == kind.IDParam {
			return kind
		}
	}
	return nil
}
