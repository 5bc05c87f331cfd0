package main

import (
	"slices"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

// A feature is timed at a usual size and at ten times that, through each
// interface that has it. Every timing starts from a new process with a cold cache.
type feature struct {
	name    string // %s stands for the size
	usual   int
	options func(size int) emulator.Options

	loop, stdio, shell, explorer, agent measure
}

type measure func(s *service, size int) time.Duration

func printScale() {
	type row struct {
		feature
		size int
	}
	var rows []row
	for _, f := range slices.Concat(readingFeatures(), writingFeatures()) {
		for _, size := range []int{f.usual, 10 * f.usual} {
			if strings.Contains(sized(f.name, size), *wanted) {
				rows = append(rows, row{f, size})
			}
		}
	}
	loops := sideBySide(len(rows), func(i int) string { return rows[i].time(rows[i].loop, rows[i].size) })
	printHeader("Work", "Loop", "stdio", "Command line", "Explorer file", "MCP bridge")
	for i, r := range rows {
		cells := []string{sized(r.name, r.size), loops[i]}
		for _, m := range []measure{r.stdio, r.shell, r.explorer, r.agent} {
			cells = append(cells, r.time(m, r.size))
		}
		printRow(cells...)
	}
}

func (f feature) time(m measure, size int) string {
	if m == nil {
		return ""
	}
	var options emulator.Options
	if f.options != nil {
		options = f.options(size)
	}
	return ms(costOn(options, size, func(s *service, size int) cost { return cost{took: m(s, size)} }).took)
}

func asLoop(work func(s *service, size int)) measure {
	return func(s *service, size int) time.Duration { return timed(func() { work(s, size) }) }
}

func overStdio(work func(p *process, size int) time.Duration) measure {
	return func(s *service, size int) time.Duration {
		p := s.daemon()
		defer p.close()
		return work(p, size)
	}
}

func inExplorer(work func(e *explorer, size int) time.Duration) measure {
	return func(s *service, size int) time.Duration {
		e := s.explorer()
		defer e.close()
		e.see("354.97")
		return work(e, size)
	}
}

func asAgent(tool string, input object, want string) measure {
	return func(s *service, _ int) time.Duration {
		p := s.agent()
		defer p.close()
		return timed(func() { holds(p.tool(tool, input), want) })
	}
}

func inShell(want string, args ...string) measure {
	return func(s *service, _ int) time.Duration { return s.shell(want, args...).took }
}

// timeOf keeps only the time of a target's work.
func timeOf(work func(s *service, size int) cost) measure {
	return func(s *service, size int) time.Duration { return work(s, size).took }
}

// timeCommand runs a command, whose result must hold want, in a new daemon.
func (s *service) timeCommand(want, command string, arguments object) time.Duration {
	p := s.daemon()
	defer p.close()
	return timed(func() { holds(p.run(command, arguments).Raw, want) })
}
