package emulator

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// catalog is the body of GET /mcp/actions, built on first use.
type catalog struct {
	body   *node
	etag   string
	filler map[string]*action
}

func newCatalog(implemented []*action, options *Options) *catalog {
	c := &catalog{filler: map[string]*action{}}
	actions := slices.Clone(implemented)
	for len(actions) < options.CatalogActions {
		a := fillerAction(len(c.filler))
		c.filler[a.id] = a
		actions = append(actions, a)
	}
	rows := map[string][]*node{}
	for i, a := range actions {
		row := a.catalogRow()
		if i%3 != 0 { // as on the service, some schemas must be asked for
			row = row.with("inputSchema", a.schema(options))
		}
		rows[a.domain()] = append(rows[a.domain()], row)
	}
	domains := object()
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		domains = domains.with(name, rows[name])
	}
	text := domains.String()
	c.etag = fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
	c.body = object("total_actions", len(actions), "catalog_etag", c.etag,
		"execute_budget", object("timeout_ms", 120000, "max_sync_heavy_actions", 1), "domains", rawNode(text))
	return c
}

// fillerAction makes the nth synthetic action. Each domain has ten verbs for each of two nouns.
func fillerAction(n int) *action {
	verbs := []string{"list", "get", "search", "describe", "create", "update", "publish", "sync", "archive", "delete"}
	nouns := []string{"record", "folder", "label", "report", "template", "webhook", "snapshot"}
	verb, noun := verbs[n%len(verbs)], nouns[n/len(verbs)%len(nouns)]
	a := &action{
		id:      fmt.Sprintf("sample%03d.%s_%s", n/(2*len(verbs)), verb, noun),
		summary: fmt.Sprintf("A synthetic action to %s a %s. It only echoes its parameters.", verb, noun),
		params:  "project_id:integer! " + noun + "_id:string! note:string limit:integer",
		effect:  effectMutate, recent: true, run: echo,
		extra: object("when_to_use", strings.Repeat("This text gives the row the bulk of a real one. ", 32)),
	}
	switch {
	case n%len(verbs) < 4:
		a.effect = effectRead
	case verb == "delete":
		a.effect = effectDestructive
	}
	return a
}

func (a *action) domain() string {
	domain, _, _ := strings.Cut(a.id, ".")
	if domain == "rest" {
		return "commerce_rest"
	}
	return domain
}

// capability is the catalog's name for what the action needs, and nil if it needs nothing.
func (a *action) capability() *node {
	switch {
	case a.scope == scopePublic:
		return nil
	case a.advertisedEffect() == effectRead && a.permissions() == Read, a.posesAsRead:
		return toNode("mcp_read")
	case a.needs&SchedulerAll != 0:
		return toNode("scheduler")
	case a.needs.has(Payments):
		return toNode("payments")
	case a.domain() == "assets", a.domain() == "logic":
		return toNode(a.domain() + "_write")
	}
	return toNode("project_admin")
}

func (a *action) catalogRow() *node {
	kind := a.advertisedEffect()
	return object(
		"action", a.id, "summary", a.summary, "category", a.domain(), "required_cap", a.capability(),
		"safe_action", strings.ReplaceAll(a.id, ".", "_"), "aliases", a.aliases,
		"effect", object("kind", kind, "destructive", kind == effectDestructive, "read_only_hint", kind == effectRead,
			"external_side_effect", kind != effectRead && a.needs.has(Payments)),
	).merge(a.extra)
}

func (a *action) schema(options *Options) *node {
	properties := object()
	var required []string
	for _, p := range a.parameters(options) {
		property := object("type", p.kind)
		switch {
		case p.kind == "any":
			property = object()
		case len(p.values) > 0:
			property = property.with("enum", p.values)
		}
		properties = properties.with(p.name, property)
		if p.required {
			required = append(required, p.name)
		}
	}
	return object("type", "object", "properties", properties, "required", required)
}

func (s *Server) answerCatalog(x *exchange) reply {
	if x.options.Classic {
		return notFound()
	}
	c := s.catalog()
	answer := reply{status: http.StatusNotModified, header: http.Header{"Etag": {`"` + c.etag + `"`}}}
	if strings.Trim(x.Header.Get("If-None-Match"), `"`) != c.etag && x.http.URL.Query().Get("since_etag") != c.etag {
		answer.status, answer.body = http.StatusOK, c.body
	}
	return answer
}

func describeAction(c *call) (*node, *failure) {
	a := c.server.findAction(c.text("action"), c.options)
	if a == nil {
		return nil, missing("The catalog has no action %s.", c.text("action"))
	}
	return a.catalogRow().with("inputSchema", a.schema(c.options)), nil
}
