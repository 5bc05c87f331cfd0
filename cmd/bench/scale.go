package main

import (
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient/emulator"
)

// A feature is timed at a usual size and at ten times that, through each
// interface that has it. Every timing starts from a new process with a cold cache.
type feature struct {
	name    string
	options emulator.Options

	loop, stdio, shell, explorer, agent measure
	// around sets the service up for each measure but the loop, and checks it afterwards.
	around func(s *service, m measure) cost
}

func features(scale int) []feature {
	return slices.Concat(readingFeatures(scale), writingFeatures(scale))
}

func startScale() (print func()) {
	var rows []feature
	larger := features(10)
	for i, usual := range features(1) {
		rows = append(rows, usual, larger[i])
	}
	rows = slices.DeleteFunc(rows, func(f feature) bool { return !strings.Contains(f.name, *wanted) })
	loops := make([]cost, len(rows))
	for i, f := range rows {
		if f.loop != nil {
			waiting.Go(func() { loops[i].took = f.loop.on(f.options).took })
		}
	}
	return func() {
		printHeader("Work", "Loop", "stdio", "Command line", "Explorer file", "MCP bridge")
		for i, f := range rows {
			printRow(f.name, loops[i].String(), f.time(f.stdio), f.time(f.shell), f.time(f.explorer), f.time(f.agent))
		}
	}
}

func (f feature) time(m measure) string {
	if m == nil {
		return ""
	}
	whole := m
	if f.around != nil {
		whole = func(s *service) cost { return f.around(s, m) }
	}
	return ms(whole.on(f.options).took)
}

// asCommand runs a command, whose result must hold want.
func asCommand(want, command string, arguments object) measure {
	return overStdio(func(p *process) { holds(p.run(command, arguments).Raw, want) })
}

func inShell(want string, args ...string) measure {
	return func(s *service) cost { return s.shell(want, args...) }
}

// loadedExplorer waits for the wallet's balance, which comes with the last of the first reads.
func (s *service) loadedExplorer() *explorer {
	e := s.explorer()
	e.see("354.97")
	return e
}

func inExplorer(work func(e *explorer)) measure {
	return func(s *service) cost {
		e := s.loadedExplorer()
		return timed(func() { work(e) })
	}
}

func asAgent(want, tool string, input object) measure {
	return func(s *service) cost {
		p := s.agent()
		return timed(func() { holds(p.tool(tool, input), want) })
	}
}
