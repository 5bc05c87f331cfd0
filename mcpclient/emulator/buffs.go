package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const day = 24 * time.Hour

func buffActions() []*action {
	const (
		holder = inProject + "entity_kind:string=project|user entity_id:integer "
		// The vendor's flows also name an applied buff by application_id.
		applied = holder + "buff_id:string application_id:string"
		granted = holder + "name:string! effects:object! description:string category:string priority:integer"
	)
	return []*action{
		{id: "buffs.list_active_buffs", summary: "List the buffs in force on a project or a user.",
			params: holder + "category:string", effect: effectRead, run: on(findEntity, listActiveBuffs)},
		{id: "buffs.get_buff", summary: "Show one buff, with its effects.",
			params: holder + "buff_id:string!", effect: effectRead, run: on(byID(Buffs, "buff_id"), getBuff)},
		{id: "buffs.get_effective_limits", summary: "Show the limits of a project or a user, with its buffs counted.",
			params: holder, effect: effectRead, run: on(findEntity, getEffectiveLimits)},
		{id: "buffs.create_buff", summary: "Make a pending buff.",
			params: granted + " duration_days:integer type:string config:object revert_on_expire:boolean on_expire:array", effect: effectMutate, run: createBuff},
		{id: "buffs.apply_buff", summary: "Put a pending buff in force on a project or a user.",
			params: holder + "buff_id:string!", effect: effectMutate, run: on(buffIn("pending"), applyBuff)},
		{id: "buffs.apply_temporary_effect", summary: "Make a buff and put it in force for some days.",
			params: granted + " duration_days:integer", effect: effectMutate, run: on(findEntity, grantBuff)},
		{id: "buffs.apply_persistent_effect", summary: "Make a buff and put it in force for good.",
			params: granted, effect: effectMutate, run: on(findEntity, grantBuff)},
		{id: "buffs.extend_buff", summary: "Make an active buff last longer.", posesAsRead: true,
			params: holder + "buff_id:string! additional_days:integer", effect: effectMutate, run: on(buffIn("active"), extendBuff)},
		{id: "buffs.revert_buff", summary: "Take an active buff's effects back.",
			params: applied, effect: effectMutate, run: on(buffIn("active"), revertBuff)},
		{id: "buffs.cancel_buff", summary: "End a buff before its time.", aliases: []string{"buffs.revoke"},
			params: applied, effect: effectDestructive, run: on(buffIn("active", "pending"), cancelBuff),
			extra: object("required_cap", "mcp_read")},
	}
}

// An entity is who holds a buff: a "project" or a "user".
type entity struct {
	kind string
	id   int64
}

// entityOf reads the entity that a buff or a call names, which is the project by default.
func (p *projectState) entityOf(n *node) entity {
	return entity{cmp.Or(n.get("entity_kind").text(), "project"), cmp.Or(n.get("entity_id").integer(), p.id)}
}

func (p *projectState) activeBuffs(holder entity) []*node {
	return slices.DeleteFunc(slices.Clone(p.lists[Buffs]), func(buff *node) bool {
		return buff.get("state").text() != "active" || p.entityOf(buff) != holder
	})
}

func findEntity(c *call) (holder entity, err *failure) {
	if holder = c.project.entityOf(c.params); holder.kind == "user" {
		_, err = c.project.memberByID(c.params.get("entity_id").integer())
	}
	return holder, err
}

// buffIn finds the buff that a call names, which must be in one of those states.
func buffIn(states ...string) handler {
	return func(c *call) (*node, *failure) {
		buff, err := c.project.row(Buffs, cmp.Or(c.text("buff_id"), c.text("application_id")))
		switch state, holder := buff.get("state").text(), c.params.get("entity_id"); {
		case err != nil:
			return nil, err
		case state == "active" && holder.given() && !same(holder, buff.get("entity_id")):
			return nil, missing("%s %s has no such buff.", c.text("entity_kind"), holder)
		case !slices.Contains(states, state):
			return nil, fail(http.StatusConflict, "invalid_parameters", "The buff is %s, not %s.", state, states[0])
		}
		return buff, nil
	}
}

func listActiveBuffs(c *call, holder entity) (*node, *failure) {
	return object("active_buffs", c.filter(c.project.activeBuffs(holder), "category"), "entity_id", holder.id, "entity_kind", holder.kind), nil
}

func applyBuff(c *call, buff *node) (*node, *failure) {
	holder, err := findEntity(c)
	if err != nil {
		return nil, err
	}
	return c.project.setRow(Buffs, c.activated(buff, holder)).pick("buff_id", "state", "applied_at", "expires_at"), nil
}

func (c *call) activated(buff *node, holder entity) *node {
	days := cmp.Or(int(buff.get("duration_days").integer()), 7)
	return buff.with("state", "active", "entity_kind", holder.kind, "entity_id", holder.id, "applied_at", c.now, "expires_at", c.now.AddDate(0, 0, days))
}

func (c *call) newBuff() *node {
	id := fmt.Sprintf("9d3e7b52-6c08-4a1f-b274-%012d", c.server.nextSerial())
	return object("buff_id", id, "state", "pending", "category", "promo", "duration_days", 30).merge(c.fields("name description category priority effects duration_days"))
}

func createBuff(c *call) (*node, *failure) {
	return c.project.addRow(Buffs, c.newBuff()).pick("buff_id", "state"), nil
}

func grantBuff(c *call, holder entity) (*node, *failure) {
	buff := c.activated(c.newBuff(), holder)
	if c.action.id == "buffs.apply_persistent_effect" {
		buff = buff.with("duration_days", (*node)(nil), "expires_at", nil, "persistent", true)
	}
	return c.project.addRow(Buffs, buff).pick("buff_id", "state", "applied_at", "expires_at", "persistent"), nil
}

func getBuff(_ *call, buff *node) (*node, *failure) {
	return buff.with("is_active", buff.get("state").text() == "active"), nil
}

// getEffectiveLimits lays the effects under limits of each buff over the plan's.
func getEffectiveLimits(c *call, holder entity) (*node, *failure) {
	limits := object("api_calls", 50_000, "storage_mb", 100)
	for _, buff := range c.project.activeBuffs(holder) {
		for _, effect := range buff.get("effects").members() {
			if name, isLimit := strings.CutPrefix(strings.TrimPrefix(effect.name, "data."), "limits."); isLimit {
				limits = limits.with(name, effect.value)
			}
		}
	}
	return object("effective_limits", limits, "entity_kind", holder.kind, "entity_id", holder.id), nil
}

func revertBuff(c *call, buff *node) (*node, *failure) {
	return c.project.setRow(Buffs, buff.with("state", "reverted")).pick("buff_id").with("reverted", true), nil
}

func extendBuff(c *call, buff *node) (*node, *failure) {
	expires, unreadable := time.Parse(time.RFC3339, buff.get("expires_at").text())
	if unreadable != nil {
		return nil, invalid("The buff has no expiry to extend.")
	}
	days := cmp.Or(int(c.params.get("additional_days").integer()), 1)
	return c.project.setRow(Buffs, buff.with("expires_at", expires.AddDate(0, 0, days))), nil
}

func cancelBuff(c *call, buff *node) (*node, *failure) {
	return c.project.setRow(Buffs, buff.with("state", "cancelled")).pick("buff_id", "state"), nil
}
