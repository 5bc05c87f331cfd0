package catalog

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
)

// Parse reads the answer to GET /mcp/actions. It keeps only what it needs,
// and passes over fields and rows that it does not understand.
func Parse(body string) (*Catalog, error) {
	if !isJSON(body) {
		return nil, errors.New("the catalog is not valid JSON")
	}
	var rows []*Action
	addAll := func(domain string, list gjson.Result) {
		for _, row := range list.ForEach {
			if action := parseRow(row.Map(), domain); action != nil {
				rows = append(rows, action)
			}
		}
	}
	root := gjson.Parse(body)
	for domain, list := range root.Get("domains").ForEach {
		addAll(domain.Str, list)
	}
	if len(rows) == 0 {
		addAll("", root.Get("actions"))
	}
	if len(rows) == 0 {
		return nil, errors.New("the catalog lists no actions")
	}
	c := newCatalog(rows)
	c.budget = mcpclient.ParseBudget(root.Get("execute_budget"))
	return c, nil
}

func isJSON(body string) bool {
	return !mcpclient.DeeperThan(body, mcpclient.MaxDepth) && gjson.Valid(body)
}

func parseRow(row map[string]gjson.Result, domain string) *Action {
	action := Action{
		ID: own(row["action"]), Summary: prose(row["summary"]), Capability: prose(row["required_cap"]),
		Effect: parseEffect(row["effect"]), Schema: parseSchema(row["inputSchema"]),
	}
	for _, alias := range row["aliases"].Array() {
		if ValidID(alias.Str) {
			action.Aliases = append(action.Aliases, own(alias))
		}
	}
	if !ValidID(action.ID) {
		return nil
	}
	prefix, _, _ := strings.Cut(action.ID, ".")
	action.Domain = cmp.Or(mcpclient.Line(domain, 60), prefix)
	switch {
	case prefix == "rest" || domain == "commerce_rest":
		return &Action{ID: action.ID, Unavailable: "points to a REST route and cannot run as a step"}
	case !forTenants(&action, cmp.Or(row["category"].Str, prefix), row["doc_audience"].Str):
		return &Action{ID: action.ID, Unavailable: "is meant for the platform's operators"}
	}
	return &action
}

// own copies a string, which would otherwise keep the whole reply in memory.
func own(value gjson.Result) string { return strings.Clone(strings.ToValidUTF8(value.Str, "\uFFFD")) }

// prose is text for people, made safe for any label once and for all.
func prose(value gjson.Result) string { return strings.Clone(mcpclient.Line(value.Str, 400)) }

// ValidID reports whether id is spelled like an action's: ASCII letters,
// digits, dots, dashes and underscores. Such an id needs no escaping anywhere.
func ValidID(id string) bool {
	return id != "" && len(id) <= 200 && id[0] != '.' && !strings.ContainsFunc(id, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != '_' && r != '-'
	})
}

// forTenants does the filtering that the service leaves to its clients.
func forTenants(action *Action, category, audience string) bool {
	switch audience {
	case "tenant":
		return true
	case "operator", "internal":
		return false
	}
	summary := strings.ToLower(action.Summary)
	return category != "admin" &&
		action.ID != "integrations.get_platform_diagnostics" && action.ID != "scheduler.get_all_db_tasks" &&
		!hasAnyPrefix(action.ID, "social.admin.", "agentnet.admin.", "grants.", "fundraising.") &&
		!strings.HasPrefix(summary, "ops:") &&
		!slices.ContainsFunc([]string{"operator:", "platform operator", "platform admin", "ecosystem owner"},
			func(phrase string) bool { return strings.Contains(summary, phrase) })
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
