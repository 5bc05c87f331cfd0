package resource

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
)

// Summary is a project's figures.
var Summary = register(Kind{
	Name: "summary", Label: "Summary", Icon: "graph", Order: 10,
	Get: mcpclient.ActionGetStats, Shape: mcpclient.Shape{Wrappers: []string{"stats"}}, Describe: describeFigures, ReadDocument: overview,
})

// overview is the project's record, less its data and secrets, with its figures.
func overview(ctx context.Context, client *mcpclient.Client, at Ref) (jsontext.Value, error) {
	results := client.Read(ctx, mcpclient.Query{Project: at.Project, Action: mcpclient.ActionGetProject}, at.Kind.Query(at.Project))
	project, projectErr := mcpclient.ProjectShape.Of(results[0].Value, results[0].Err)
	figures, figuresErr := at.Kind.Shape.Of(results[1].Value, results[1].Err)
	if err := cmp.Or(projectErr, figuresErr); err != nil {
		return nil, err
	}
	return redact.JSON(rawjson.Apply([]byte(project.JSON), []rawjson.Change{
		{Path: rawjson.Path{"data"}}, {Path: Settings.Root}, {Path: rawjson.Path{"protected"}},
		{Path: rawjson.Path{"stats"}, After: []byte(figures.JSON)},
	})), nil
}

// describeFigures lists the first figures, since the service may add or rename any.
func describeFigures(r mcpclient.Record) Row {
	const maxFigures = 4
	var figures []string
	gjson.Parse(r.JSON).ForEach(func(name, value gjson.Result) bool {
		figure := cmp.Or(value.Str, value.Raw) // a number may come as a string
		isNumber := gjson.Parse(figure).Type == gjson.Number && gjson.Valid(figure)
		isSecret := value.Type == gjson.String && redact.IsSecretName(name.Str) || redact.Hides(name.Str, '0')
		if isNumber && name.Str != "id" && !strings.HasSuffix(name.Str, "_id") && !isSecret {
			if whole, err := strconv.ParseInt(figure, 10, 64); err == nil {
				figure = humanize.Comma(whole)
			}
			figures = append(figures, figure+" "+strings.ReplaceAll(name.Str, "_", " "))
		}
		return len(figures) < maxFigures
	})
	return Row{Description: Join(figures...)}
}

// Figure returns how many of a kind's records a project's figures count, or 0 if they do not say.
func (k *Kind) Figure(summary mcpclient.Record) int {
	return int(summary.Field(k.Plural(), "total_"+k.Plural()).Int())
}
