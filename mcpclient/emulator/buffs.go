package emulator

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

const day = 24 * time.Hour

func buffActions() []*action {
	return []*action{
		{id: "buffs.list_active_buffs", summary: "List the buffs in force on a project or a user.",
			params: inProject + "entity_kind:string=project|user entity_id:integer category:string", effect: effectRead, needs: Read, run: listActiveBuffs},
		{id: "buffs.apply_buff", summary: "Put a pending buff in force on a project or a user.",
			params: inProject + "buff_id:string! entity_kind:string=project|user entity_id:integer", effect: effectMutate, needs: Write, run: applyBuff},
		{id: "buffs.extend_buff", summary: "Make an active buff last longer.", posesAsRead: true,
			params: inProject + "buff_id:string! days:integer", effect: effectMutate, needs: Write, run: extendBuff},
		{id: "buffs.cancel_buff", summary: "End a buff before its time.", aliases: []string{"buffs.revoke"},
			params: inProject + "buff_id:string!", effect: effectDestructive, needs: Write, run: cancelBuff,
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
	case id < UserID || id >= UserID+int64(c.project.users):
		err = missing("Project %d has no user %d.", c.project.id, id)
	}
	return kind, id, err
}

func (c *call) buffInState(states ...string) (*node, *failure) {
	buff, err := c.project.row(Buffs, c.text("buff_id"))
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
	buff = buff.with("state", "active", "entity_kind", kind, "entity_id", id, "applied_at", c.now, "expires_at", c.now.Add(7*day))
	return c.project.setRow(Buffs, buff).pick("buff_id", "state", "applied_at", "expires_at"), nil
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
	days := cmp.Or(int(c.params.get("days").integer()), 1)
	return c.project.setRow(Buffs, buff.with("expires_at", expires.AddDate(0, 0, days))), nil
}

func cancelBuff(c *call) (*node, *failure) {
	buff, err := c.buffInState("active", "pending")
	if err != nil {
		return nil, err
	}
	return c.project.setRow(Buffs, buff.with("state", "cancelled")).pick("buff_id", "state"), nil
}
