package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"agentstack-sidecar/mcpclient/emulator"
)

// A cost is what some work took of the clock, of memory and of the service. Zero stands for not measured.
type cost struct {
	took     time.Duration
	peak     float64 // in MiB
	requests int
}

func (c cost) String() string {
	if c.took == 0 {
		return ""
	}
	text := ms(c.took)
	if c.peak > 0 {
		text += fmt.Sprintf(", %.0f MiB", c.peak)
	}
	if c.requests > 0 {
		text += ", " + english.Plural(c.requests, "request", "")
	}
	return text
}

func printCosts(name string, baseline, ours cost, target string) {
	var times string
	if baseline.took > 0 {
		times = ratio(baseline.took, ours.took)
	}
	printRow(name, baseline.String(), ours.String(), times, target)
}

func medianCost(samples []cost) cost {
	slices.SortFunc(samples, func(a, b cost) int { return cmp.Compare(a.took, b.took) })
	return samples[len(samples)/2]
}

// costOf repeats work, and counts its requests. The work may reset the log after its own preparation.
func (s *service) costOf(runs int, work func() cost) cost {
	samples := make([]cost, runs)
	for i := range samples {
		s.ResetLog()
		samples[i] = work()
		samples[i].requests = s.RequestCount()
	}
	return medianCost(samples)
}

// costOn gives each run a new service, with latency. Work that takes over a second runs once, and other work three times.
func costOn(options emulator.Options, size int, work func(s *service, size int) cost) cost {
	options.LogLimit = -1
	run := func() cost {
		s := startSlowService(options)
		defer s.stop()
		return s.costOf(1, func() cost { return work(s, size) })
	}
	first := run()
	if first.took > time.Second {
		return first
	}
	return medianCost([]cost{first, run(), run()})
}

func loopOn(options emulator.Options, loop func(s *service)) func() cost {
	return func() cost {
		return costOn(options, 0, func(s *service, _ int) cost { return cost{took: timed(func() { loop(s) })} })
	}
}

// prepare does work that is neither timed nor counted.
func (s *service) prepare(work func()) {
	s.SetLatency(0, 0)
	work()
	s.SetLatency(requestLatency, stepLatency)
	s.ResetLog()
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
	for kib := 0.0; ; {
		select {
		case err := <-exited:
			c := cost{took: time.Since(started), peak: kib / 1024}
			expect(err == nil, "%s: %v: %s", args, err, &problems)
			holds(string(must(os.ReadFile(output.Name())))+problems.String(), want)
			return c
		case <-time.After(10 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			_, figure, _ := strings.Cut(string(status), "VmHWM:")
			_, _ = fmt.Sscan(figure, &kib) // the last reading stands
		}
	}
}
