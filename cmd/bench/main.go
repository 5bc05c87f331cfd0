// Command bench times the built program against the emulator, beside its
// baselines, and prints Markdown tables. Run it with make bench.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

// The latency model: steps run in sequence.
const (
	requestLatency = 80 * time.Millisecond
	stepLatency    = 5 * time.Millisecond
)

var (
	program   = flag.String("program", "bin/agentstack-sidecar", "the built program")
	nodeDir   = flag.String("node-dir", "editors/vscode", "a folder from which Node can require vscode-jsonrpc")
	only      = flag.String("only", "targets,data,scale,agent,rows,files,buffers,endurance", "the tables to print")
	scaleRows = flag.String("rows", "", "of the tables data, scale and rows, only the rows whose name holds this")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	for _, table := range []struct {
		name  string
		print func()
	}{{"targets", printTargets}, {"data", printData}, {"scale", printScale}, {"agent", printAgent}, {"rows", printRows}, {"files", printFiles}, {"buffers", printBuffers}, {"endurance", printEndurance}} {
		if slices.Contains(strings.Split(*only, ","), table.name) {
			table.print()
			fmt.Println()
		}
	}
}

// A service is an emulator on loopback.
type service struct {
	*emulator.Server
	url  string
	stop func()
}

func startService(options emulator.Options) *service {
	s := &service{Server: emulator.New(options)}
	var err error
	s.url, s.stop, err = s.Listen("")
	check(err)
	return s
}

func startSlowService(options emulator.Options) *service {
	options.RequestLatency, options.StepLatency = requestLatency, stepLatency
	return startService(options)
}

func (s *service) bytesReceived() (total int) {
	for _, request := range s.Requests() {
		total += request.BodySize
	}
	return total
}

// environment signs a program in to s, with a state folder of its own.
func (s *service) environment() (env []string, home string) {
	home = must(os.MkdirTemp("", "agentstack-bench"))
	env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "AGENTSTACK_") })
	return append(env, "AGENTSTACK_SIDECAR_HOME="+home, "AGENTSTACK_SECRET_STORE=memory", "AGENTSTACK_BASE_URL="+s.url,
		"AGENTSTACK_API_KEY="+emulator.Key, "AGENTSTACK_PROJECT_ID=4107"), home
}

func timed(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}

func median[T time.Duration | float64](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func medianOf(n int, sample func() time.Duration) time.Duration {
	samples := make([]time.Duration, n)
	for i := range samples {
		samples[i] = sample()
	}
	return median(samples)
}

func ms(d time.Duration) string {
	value := d.Seconds() * 1000
	if value < 10 {
		return fmt.Sprintf("%.2f ms", value)
	}
	return fmt.Sprintf("%.0f ms", value)
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHeader(cells ...string) {
	printRow(cells...)
	printRow(slices.Repeat([]string{"---"}, len(cells))...)
}

// expect stops the run: the time of a wrong answer means nothing.
func expect(holds bool, format string, args ...any) {
	if !holds {
		log.Panicf("%.500s", fmt.Sprintf(format, args...))
	}
}

func check(err error) { expect(err == nil, "%v", err) }

func must[T any](value T, err error) T {
	check(err)
	return value
}
