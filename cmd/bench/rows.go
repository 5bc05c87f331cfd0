package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"agentstack-sidecar/mcpclient/emulator"
)

// printRows times rows in and out, and large data, on the command line.
func printRows() {
	printHeader("Work", "Time", "Peak memory", "Requests")
	row := func(name string, size int, options emulator.Options, work func(s *service) string) {
		if name = fmt.Sprintf(name, humanize.Comma(int64(size))); strings.Contains(name, *scaleRows) {
			options.LogLimit = -1
			s := startSlowService(options)
			defer s.stop()
			var memory string
			took := timed(func() { memory = work(s) })
			printRow(name, ms(took), memory, fmt.Sprint(s.RequestCount()))
		}
	}
	for _, users := range []int{100_000, 1_000_000} {
		for _, args := range [][]string{{"get", "users"}, {"get", "users", "--format", "csv"}, {"tree", "project/4107/users"}} {
			row("`"+strings.Join(args, " ")+"` of %s users", users, emulator.Options{Users: users}, func(s *service) string {
				return s.peakMemory(fmt.Sprintf("player%d@", emulator.UserID+users-1), args...)
			})
		}
	}
	row("A loop that grants %s buffs", 500, emulator.Options{Users: 500}, func(s *service) string {
		for i := range 500 {
			s.oneStep("buffs.apply_temporary_effect", fmt.Sprintf(`,%s,"entity_id":%d`, giftParams, emulator.UserID+i))
		}
		return ""
	})
	for _, users := range []int{500, 5000} {
		row("`run --each` of %s emails", users, emulator.Options{Users: users + 1}, func(s *service) string { return s.grantToAll(users) })
	}
	row("`get data` of %s MB in shards", 5, emulator.Options{DataMB: 5}, func(s *service) string { return s.peakMemory("item_9999", "get", "data") })
}

const giftParams = `"entity_kind":"user","name":"Gift","duration_days":7,"effects":{"gems":5}`

func (s *service) grantToAll(users int) (memory string) {
	var emails strings.Builder
	for i := range users {
		fmt.Fprintf(&emails, "player%d@example.com;\n", emulator.UserID+1+i)
	}
	rows, removeRows := temporaryFile("gift.csv", "email;note\n"+emails.String())
	defer removeRows()
	gift, removeGift := temporaryFile("gift.agentstack.json",
		`{"steps":[{"action":"buffs.apply_temporary_effect","params":{`+giftParams+`,"entity_id":{"from":"row.user_id"}}}]}`)
	defer removeGift()
	memory = s.peakMemory(fmt.Sprint(users, " done"), "run", gift, "--each", rows, "--yes")
	expect(s.WriteCount() == users, "%d rows made %d writes", users, s.WriteCount())
	return memory
}

// peakMemory runs a subcommand, which must print want. Linux drops a process's
// figures as it exits, so they are read until then.
func (s *service) peakMemory(want string, args ...string) string {
	command := exec.Command(*program, args...)
	env, home := s.environment()
	defer os.RemoveAll(home)
	var output strings.Builder
	command.Env, command.Stdout, command.Stderr = env, &output, os.Stderr
	check(command.Start())
	exited := make(chan error)
	go func() { exited <- command.Wait() }()
	for kib := 0; ; {
		select {
		case err := <-exited:
			check(err)
			holds(output.String(), want)
			return fmt.Sprint(kib/1024, " MiB")
		case <-time.After(10 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			_, figure, _ := strings.Cut(string(status), "VmHWM:")
			_, _ = fmt.Sscan(figure, &kib) // the last reading stands
		}
	}
}
