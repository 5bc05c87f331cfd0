package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

// A service is an emulator on loopback, with a folder for the files of those who use it.
type service struct {
	*emulator.Server
	url, folder string
	// home is shared by all programs if it is set. Otherwise each starts with nothing on disk.
	home          string
	stopListening func()
	processes     []*process
}

func startService(options emulator.Options) *service {
	s := &service{Server: emulator.New(options), folder: must(os.MkdirTemp("", "agentstack-bench"))}
	var err error
	s.url, s.stopListening, err = s.Listen("")
	check(err)
	if options.CatalogActions > 0 {
		s.shell("assets", "tree", "actions") // the emulator makes up its catalog at the first request
		s.ResetLog()
	}
	return s
}

func startSlowService(options emulator.Options) *service {
	s := startService(options)
	s.SetLatency(requestLatency, stepLatency)
	return s
}

// prepare does work that is neither timed nor counted.
func (s *service) prepare(work func()) {
	s.SetLatency(0, 0)
	work()
	s.SetLatency(requestLatency, stepLatency)
	s.ResetLog()
}

func (s *service) endProcesses() {
	for _, p := range s.processes {
		_ = p.in.Close()
		_ = p.command.Wait() // Node's server exits with 1 when its input ends
	}
	s.processes = nil
}

func (s *service) stop() {
	s.endProcesses()
	s.stopListening()
	check(os.RemoveAll(s.folder))
}

func (s *service) newFolder() string { return must(os.MkdirTemp(s.folder, "")) }

func (s *service) newFile(name, text string) string {
	path := filepath.Join(s.newFolder(), name)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// command prepares the program, signed in to s.
func (s *service) command(args ...string) *exec.Cmd {
	command := exec.Command(*program, args...)
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "AGENTSTACK_") })
	command.Env = append(env, "AGENTSTACK_SIDECAR_HOME="+cmp.Or(s.home, s.newFolder()), "AGENTSTACK_SECRET_STORE=memory",
		"AGENTSTACK_BASE_URL="+s.url, "AGENTSTACK_API_KEY="+emulator.Key, "AGENTSTACK_PROJECT_ID=4107")
	return command
}

// shell runs a subcommand, which must print want, into a file. Linux drops a
// process's peak memory as it exits, so that is read until then.
func (s *service) shell(want string, args ...string) cost {
	command, output := s.command(args...), must(os.Create(s.newFile("output", "")))
	defer output.Close()
	var problems strings.Builder
	command.Stdout, command.Stderr = output, &problems
	started := time.Now()
	check(command.Start())
	exited := make(chan error)
	go func() { exited <- command.Wait() }()
	for peak := 0.0; ; {
		select {
		case err := <-exited:
			c := cost{took: time.Since(started), peak: peak}
			expect(err == nil, "%s: %v: %s", args, err, &problems)
			holds(string(must(os.ReadFile(output.Name())))+problems.String(), want)
			return c
		case <-time.After(10 * time.Millisecond):
			peak = cmp.Or(memory(command, "VmHWM"), peak)
		}
	}
}
