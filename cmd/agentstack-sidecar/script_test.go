package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"

	"agentstack-sidecar/mcpclient/emulator"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"agentstack-sidecar": main})
}

type serviceKey struct{}

// TestScripts runs testdata/*.txtar. Each script starts signed in to an emulator
// of its own, and has these commands besides testscript's:
//
//	service OPTIONS      replace the emulator with one of these options, in JSON
//	exits CODE ARGS…     run the program, and require that exit code
//	writes COUNT         require that the emulator has applied this many writes
//	data PATH            print Harbor's true data at a path
//	setdata PATH JSON    change it, as a colleague would
//	fault JSON           queue a fault for the next write
//	follow PAGE HEADING  run the commands in a section of the manual
//	shown PAGE           require that the page shows the last output
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			service := emulator.New(emulator.Options{})
			url, stop, err := service.Listen("")
			if err != nil {
				return err
			}
			env.Defer(stop)
			env.Values[serviceKey{}] = &service
			env.Setenv("AGENTSTACK_BASE_URL", url)
			env.Setenv("AGENTSTACK_API_KEY", emulator.Key)
			env.Setenv("AGENTSTACK_SECRET_STORE", "file")
			env.Setenv("AGENTSTACK_SIDECAR_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("KEY", emulator.Key)
			env.Setenv("NO_SCHEDULER_KEY", emulator.NoSchedulerKey)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"follow": follow,
			"shown":  shown,
			"service": func(ts *testscript.TestScript, _ bool, args []string) {
				var options emulator.Options
				ts.Check(json.Unmarshal([]byte(args[0]), &options, json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true)))
				service := emulator.New(options)
				url, stop, err := service.Listen("")
				ts.Check(err)
				ts.Defer(stop)
				*ts.Value(serviceKey{}).(**emulator.Server) = service
				ts.Setenv("AGENTSTACK_BASE_URL", url)
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("agentstack-sidecar", args[1:]...); fmt.Sprint(err) != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
			"writes": func(ts *testscript.TestScript, _ bool, args []string) {
				if strconv.Itoa(serviceOf(ts).WriteCount()) != args[0] {
					ts.Fatalf("the writes are %v, want %s", serviceOf(ts).Writes(), args[0])
				}
			},
			"data": func(ts *testscript.TestScript, _ bool, args []string) {
				fmt.Fprintln(ts.Stdout(), serviceOf(ts).Data(emulator.Harbor, args[0]))
			},
			"setdata": func(ts *testscript.TestScript, _ bool, args []string) {
				serviceOf(ts).SetData(emulator.Harbor, args[0], args[1])
			},
			"fault": func(ts *testscript.TestScript, _ bool, args []string) {
				var fault emulator.Fault
				ts.Check(json.Unmarshal([]byte(args[0]), &fault))
				serviceOf(ts).QueueFault(fault, 1, func(r emulator.Request) bool { return strings.Contains(r.Options, "execution_intent") })
			},
		},
	})
}

func serviceOf(ts *testscript.TestScript) *emulator.Server {
	return *ts.Value(serviceKey{}).(**emulator.Server)
}
