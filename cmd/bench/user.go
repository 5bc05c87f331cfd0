package main

import (
	"strconv"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

// printUserRow expands a user, and each of the parts below.
func printUserRow() {
	s := startSlowService(emulator.Options{})
	defer s.stop()
	p := s.daemon()
	defer p.close()
	p.children("project/4107/users")
	time.Sleep(time.Second) // the project's own reads end

	user := emulator.UserID
	loop := medianOf(5, func() time.Duration {
		entity := `,"entity_kind":"user","entity_id":` + strconv.Itoa(user)
		return timed(func() {
			s.oneStep("buffs.list_active_buffs", entity)
			s.oneStep("wallets.list", `,"user_id":`+strconv.Itoa(user))
			s.oneStep("buffs.get_effective_limits", entity)
		})
	})
	ours := medianOf(5, func() time.Duration {
		user++
		s.ResetLog()
		took := timed(func() {
			for _, part := range p.children("project/4107/users/" + strconv.Itoa(user)).Array() {
				expect(!p.children(part.Get("id").Str).Get(`#(kind=="error")`).Exists(), "%s cannot be read", part.Get("id"))
			}
		})
		expect(s.RequestCount() == 1, "one user took %d requests", s.RequestCount())
		return took
	})
	printRow("One user's buffs, wallets and limits", ms(loop), ms(ours), ratio(loop, ours), "1 round trip")
}
