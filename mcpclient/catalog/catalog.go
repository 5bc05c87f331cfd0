// Package catalog knows the service's actions: what they are called, what they
// take, and which of them only read.
package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
)

// An Action is something that the service can run as a step.
type Action struct {
	ID         string   `json:"id"`
	Domain     string   `json:"domain"`
	Summary    string   `json:"summary,omitzero"`
	Capability string   `json:"capability,omitzero"`
	Aliases    []string `json:"aliases,omitzero"`
	// Effect is what the service claims. Ask Catalog.IsRead before trusting it.
	Effect Effect `json:"effect,omitzero"`
	// Schema is nil until the parameters are known.
	Schema *Schema `json:"schema,omitzero"`
	// Unavailable says why a tenant cannot run the action, if that is so.
	Unavailable string `json:"unavailable,omitzero"`
}

// A Catalog is a set of actions. It never changes, so it is safe to share.
type Catalog struct {
	rows     []*Action // by id, with those that are unavailable
	runnable []*Action // by id
	aliases  map[string]string
	words    *wordIndex
	budget   mcpclient.Budget
}

func newCatalog(rows []*Action) *Catalog {
	slices.SortStableFunc(rows, func(a, b *Action) int { return strings.Compare(a.ID, b.ID) })
	c := &Catalog{aliases: map[string]string{}, words: &wordIndex{}}
	c.setRows(slices.CompactFunc(rows, func(a, b *Action) bool { return a.ID == b.ID }))
	for _, row := range c.rows {
		for _, alias := range row.Aliases {
			if other, taken := c.aliases[alias]; taken && other != row.ID {
				c.aliases[alias] = "" // which of the two the service would run is unknown
			} else {
				c.aliases[alias] = row.ID
			}
		}
	}
	return c
}

func (c *Catalog) setRows(rows []*Action) {
	c.rows = rows
	c.runnable = slices.DeleteFunc(slices.Clone(rows), func(a *Action) bool { return a.Unavailable != "" })
}

// Complete reports whether the service supplied the catalog. If not, it holds
// only the built-in actions, and an id that it lacks may well exist.
func (c *Catalog) Complete() bool { return c != Builtin() }

// Actions returns what a tenant can run, in order of id. Do not change it.
func (c *Catalog) Actions() []*Action { return c.runnable }

// Resolve returns the id that the service runs when it is given name, which
// may be an alias.
func (c *Catalog) Resolve(name string) string {
	if c.row(name) != nil {
		return name
	}
	if id, ok := c.aliases[name]; ok {
		return cmp.Or(id, name)
	}
	return cmp.Or(wellKnownAliases()[name], name)
}

// Lookup returns the action with this id or alias, or nil. The built-in
// actions are always found, since a narrow key may be shown only some rows.
func (c *Catalog) Lookup(name string) *Action {
	id := c.Resolve(name)
	return cmp.Or(c.row(id), Builtin().row(id))
}

// Schema returns the parameters of an action as the service gave them, or else
// the built-in ones, or else nil.
func (c *Catalog) Schema(name string) *Schema {
	for _, in := range []*Catalog{c, Builtin()} {
		if action := in.Lookup(c.Resolve(name)); action != nil && action.Schema != nil {
			return action.Schema
		}
	}
	return nil
}

// row returns the action with exactly this id, or nil.
func (c *Catalog) row(id string) *Action {
	if i, ok := slices.BinarySearchFunc(c.rows, id, func(a *Action, id string) int { return strings.Compare(a.ID, id) }); ok {
		return c.rows[i]
	}
	return nil
}

// withSchemas returns a catalog in which these actions have these schemas.
func (c *Catalog) withSchemas(ids []string, schemas []*Schema) *Catalog {
	rows := slices.Clone(c.rows)
	for i, row := range rows {
		if n := slices.Index(ids, row.ID); n >= 0 && schemas[n] != nil {
			rows[i] = new(*row)
			rows[i].Schema = schemas[n]
		}
	}
	next := *c
	next.setRows(rows)
	return &next
}

// A Domain is a group of actions.
type Domain struct {
	Name    string
	Actions []*Action
}

// Domains returns what a tenant can run, by domain, in order of name.
func (c *Catalog) Domains() []Domain {
	byName := map[string][]*Action{}
	for _, action := range c.runnable {
		byName[action.Domain] = append(byName[action.Domain], action)
	}
	domains := make([]Domain, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		domains = append(domains, Domain{name, byName[name]})
	}
	return domains
}
