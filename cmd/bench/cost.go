package main

import (
	"cmp"
	"fmt"
	"slices"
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

func since(started time.Time) cost { return cost{took: time.Since(started)} }

func timed(work func()) cost {
	started := time.Now()
	work()
	return since(started)
}

func medianOf(runs int, sample func() cost) cost {
	samples := make([]cost, runs)
	for i := range samples {
		samples[i] = sample()
	}
	return medianCost(samples)
}

func medianTime(runs int, work func()) cost {
	return medianOf(runs, func() cost { return timed(work) })
}

// A measure does some work on a service, and returns the cost of the part that counts.
type measure func(s *service) cost

// costOf repeats a measure with new processes, and counts its requests. The measure may reset the log after its own preparation.
func (s *service) costOf(runs int, m measure) cost {
	return medianOf(runs, func() cost {
		s.ResetLog()
		c := m(s)
		s.endProcesses()
		c.requests = s.RequestCount()
		return c
	})
}

// on gives each run a new service, with latency. Work that takes over a second runs once, and other work three times.
func (m measure) on(options emulator.Options) cost {
	options.LogLimit = -1
	run := func() cost {
		s := startSlowService(options)
		defer s.stop()
		return s.costOf(1, m)
	}
	first := run()
	if first.took > time.Second {
		return first
	}
	return medianCost([]cost{first, run(), run()})
}

// timing is the measure of all of some work.
func timing(work func(s *service)) measure {
	return func(s *service) cost { return timed(func() { work(s) }) }
}

// overStdio times work in a new daemon.
func overStdio(work func(p *process)) measure {
	return func(s *service) cost {
		p := s.daemon()
		return timed(func() { work(p) })
	}
}
