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
			params: holder + "category:string", effect: effectRead, needs: Read, run: listActiveBuffs},
		{id: "buffs.get_buff", summary: "Show one buff, with its effects.",
			params: holder + "buff_id:string!", effect: effectRead, needs: Read, run: getBuff},
		{id: "buffs.get_effective_limits", summary: "Show the limits of a project or a user, with its buffs counted.",
			params: holder, effect: effectRead, needs: Read, run: getEffectiveLimits},
		{id: "buffs.create_buff", summary: "Make a pending buff.",
			params: granted + " duration_days:integer type:string config:object revert_on_expire:boolean on_expire:array", effect: effectMutate, needs: Write, run: createBuff},
		{id: "buffs.apply_buff", summary: "Put a pending buff in force on a project or a user.",
			params: holder + "buff_id:string!", effect: effectMutate, needs: Write, run: applyBuff},
		{id: "buffs.apply_temporary_effect", summary: "Make a buff and put it in force for some days.",
			params: granted + " duration_days:integer", effect: effectMutate, needs: Write, run: grantBuff},
		{id: "buffs.apply_persistent_effect", summary: "Make a buff and put it in force for good.",
			params: granted, effect: effectMutate, needs: Write, run: grantBuff},
		{id: "buffs.extend_buff", summary: "Make an active buff last longer.", posesAsRead: true,
			params: holder + "buff_id:string! additional_days:integer", effect: effectMutate, needs: Write, run: extendBuff},
		{id: "buffs.revert_buff", summary: "Take an active buff's effects back.",
			params: applied, effect: effectMutate, needs: Write, run: revertBuff},
		{id: "buffs.cancel_buff", summary: "End a buff before its time.", aliases: []string{"buffs.revoke"},
			params: applied, effect: effectDestructive, needs: Write, run: cancelBuff,
			extra: object("required_cap", "mcp_read")},
	}
}

func (p *projectState) activeBuffs(kind string, id int64) []*node {
	return slices.DeleteFunc(slices.Clone(p.lists[Buffs]), func(buff *node) bool {
		holderKind, holder := cmp.Or(buff.get("entity_kind").text(), "project"), cmp.Or(buff.get("entity_id").integer(), p.id)
		return buff.get("state").text() != "active" || holderKind != kind || holder != id
	})
}

// entity is whom the call is about: the project, unless it names a user.
func (c *call) entity() (kind string, id int64, err *failure) {
	kind, id = cmp.Or(c.text("entity_kind"), "project"), c.params.get("entity_id").integer()
	switch {
	case kind == "project":
		id = cmp.Or(id, c.project.id)
	case kind != "user":
		err = invalid(`entity_kind must be "project" or "user".`)
	default:
		_, err = c.project.memberByID(id)
	}
	return kind, id, err
}

func (c *call) buffInState(states ...string) (*node, *failure) {
	buff, err := c.project.row(Buffs, cmp.Or(c.text("buff_id"), c.text("application_id")))
	if holder := c.params.get("entity_id"); err == nil && buff.get("state").text() == "active" && holder.given() && !same(holder, buff.get("entity_id")) {
		return nil, missing("%s %s has no such buff.", c.text("entity_kind"), holder)
	}
	if state := buff.get("state").text(); err == nil && !slices.Contains(states, state) {
		err = fail(http.StatusConflict, "invalid_parameters", "The buff is %s, not %s.", state, states[0])
	}
	return buff, err
}

func listActiveBuffs(c *call) (*node, *failure) {
	kind, id, err := c.entity()
	buffs := slices.DeleteFunc(c.project.activeBuffs(kind, id), func(buff *node) bool { return !c.matches(buff, "category") })
	return object("active_buffs", buffs, "entity_id", id, "entity_kind", kind), err
}

func applyBuff(c *call) (*node, *failure) {
	buff, notPending := c.buffInState("pending")
	kind, id, noEntity := c.entity()
	if err := cmp.Or(notPending, noEntity); err != nil {
		return nil, err
	}
	return c.project.setRow(Buffs, c.activated(buff, kind, id)).pick("buff_id", "state", "applied_at", "expires_at"), nil
}

func (c *call) activated(buff *node, kind string, id int64) *node {
	days := cmp.Or(int(buff.get("duration_days").integer()), 7)
	return buff.with("state", "active", "entity_kind", kind, "entity_id", id, "applied_at", c.now, "expires_at", c.now.AddDate(0, 0, days))
}

func (c *call) newBuff() *node {
	id := fmt.Sprintf("9d3e7b52-6c08-4a1f-b274-%012d", c.server.nextSerial())
	return object("buff_id", id, "state", "pending", "category", "promo", "duration_days", 30).merge(c.fields("name description category priority effects duration_days"))
}

func createBuff(c *call) (*node, *failure) {
	return c.project.addRow(Buffs, c.newBuff()).pick("buff_id", "state"), nil
}

func grantBuff(c *call) (*node, *failure) {
	kind, id, err := c.entity()
	if err != nil {
		return nil, err
	}
	buff := c.activated(c.newBuff(), kind, id)
	if c.action.id == "buffs.apply_persistent_effect" {
		buff = buff.with("duration_days", (*node)(nil), "expires_at", nil, "persistent", true)
	}
	return c.project.addRow(Buffs, buff).pick("buff_id", "state", "applied_at", "expires_at", "persistent"), nil
}

func getBuff(c *call) (*node, *failure) {
	buff, err := c.project.row(Buffs, c.text("buff_id"))
	return buff.with("is_active", buff.get("state").text() == "active"), err
}

// getEffectiveLimits lays the effects under limits of each buff over the plan's.
func getEffectiveLimits(c *call) (*node, *failure) {
	kind, id, err := c.entity()
	limits := object("api_calls", 50_000, "storage_mb", 100)
	for _, buff := range c.project.activeBuffs(kind, id) {
		for _, effect := range buff.get("effects").members() {
			if name, isLimit := strings.CutPrefix(strings.TrimPrefix(effect.name, "data."), "limits."); isLimit {
				limits = limits.with(name, effect.value)
			}
		}
	}
	return object("effective_limits", limits, "entity_kind", kind, "entity_id", id), err
}

func revertBuff(c *call) (*node, *failure) {
	buff, err := c.buffInState("active")
	if err != nil {
		return nil, err
	}
	return c.project.setRow(Buffs, buff.with("state", "reverted")).pick("buff_id").with("reverted", true), nil
}

func extendBuff(c *call) (*node, *failure) {
	buff, err := c.buffInState("active")
	if err != nil {
		return nil, err
	}
	expires, unreadable := time.Parse(time.RFC3339, buff.get("expires_at").text())
	if unreadable != nil {
		return nil, invalid("The buff has no expiry to extend.")
	}
	days := cmp.Or(int(c.params.get("additional_days").integer()), 1)
	return c.project.setRow(Buffs, buff.with("expires_at", expires.AddDate(0, 0, days))), nil
}

func cancelBuff(c *call) (*node, *failure) {
	buff, err := c.buffInState("active", "pending")
	if err != nil {
		return nil, err
	}
	return c.project.setRow(Buffs, buff.with("state", "cancelled")).pick("buff_id", "state"), nil
}
