package main

import (
	"strconv"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

func (s *service) vendorUser(id int) {
	entity := `,"entity_kind":"user","entity_id":` + strconv.Itoa(id)
	s.oneStep("buffs.list_active_buffs", entity)
	s.oneStep("wallets.list", `,"user_id":`+strconv.Itoa(id))
	s.oneStep("buffs.get_effective_limits", entity)
}

func userNode(id int) string { return usersNode + "/" + strconv.Itoa(id) }

// expandUser expands a user, and each of the parts below.
func (p *process) expandUser(id int) {
	parts := p.children(userNode(id)).Array()
	expect(len(parts) >= 3, "user %d has the parts %s", id, parts)
	for _, part := range parts {
		expect(!p.children(part.Get("id").Str).Get(`#(kind=="error")`).Exists(), "%s cannot be read", part.Get("id"))
	}
}

func printUserRow() {
	s := startSlowService(emulator.Options{})
	defer s.stop()
	p := s.daemon()
	p.children(usersNode)
	time.Sleep(time.Second) // the project's own reads end

	user := emulator.UserID
	loop := medianTime(repeats, func() { s.vendorUser(user) })
	ours := medianOf(repeats, func() cost {
		user++
		s.ResetLog()
		took := timed(func() { p.expandUser(user) })
		expect(s.RequestCount() == 1, "one user took %d requests", s.RequestCount())
		return took
	})
	printCosts("One user's buffs, wallets and limits", loop, ours, "1 round trip")
}
