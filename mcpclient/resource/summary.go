package resource

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
)

// Summary is a project's figures.
var Summary = register(Kind{
	Name: "summary", Label: "Summary", Icon: "graph", Order: 10,
	Get: mcpclient.ActionGetStats, Shape: mcpclient.Shape{Wrappers: []string{"stats"}}, Describe: describeFigures,
})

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
