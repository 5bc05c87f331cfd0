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

// expandUser expands a user, and each of the parts below.
func (p *process) expandUser(node string) {
	parts := p.children(node).Array()
	expect(len(parts) >= 3, "%s has the parts %s", node, parts)
	for _, part := range parts {
		expect(!p.children(part.Get("id").Str).Get(`#(kind=="error")`).Exists(), "%s cannot be read", part.Get("id"))
	}
}

func printUserRow() {
	s := startSlowService(emulator.Options{})
	defer s.stop()
	p := s.daemon()
	defer p.close()
	p.children("project/4107/users")
	time.Sleep(time.Second) // the project's own reads end

	user := emulator.UserID
	loop := medianOf(repeats, func() time.Duration { return timed(func() { s.vendorUser(user) }) })
	ours := medianOf(repeats, func() time.Duration {
		user++
		s.ResetLog()
		took := timed(func() { p.expandUser(usersNode + "/" + strconv.Itoa(user)) })
		expect(s.RequestCount() == 1, "one user took %d requests", s.RequestCount())
		return took
	})
	printRow("One user's buffs, wallets and limits", ms(loop), ms(ours), ratio(loop, ours), "1 round trip")
}
