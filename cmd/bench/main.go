// Command bench times the built program against the emulator, beside its
// baselines, and prints Markdown tables. Run it with make bench.
package main

import (
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// The latency model: steps run in sequence.
const (
	requestLatency = 80 * time.Millisecond
	stepLatency    = 5 * time.Millisecond
)

var (
	program = flag.String("program", "bin/agentstack-sidecar", "the built program")
	nodeDir = flag.String("node-dir", "editors/vscode", "a folder from which Node can require vscode-jsonrpc")
	only    = flag.String("only", "targets,scale,endurance", "the tables to print")
	wanted  = flag.String("rows", "", "of the tables targets and scale, only the rows whose name holds this")
)

// waiting holds the work that only waits: the slow loops, and the idle daemon. All of it runs
// side by side, and ends before anything else is timed.
var waiting sync.WaitGroup

func main() {
	log.SetFlags(0)
	flag.Parse()
	var prints []func()
	for _, table := range []struct {
		name  string
		start func() (print func())
	}{{"endurance", startEndurance}, {"targets", startTargets}, {"scale", startScale}} {
		if slices.Contains(strings.Split(*only, ","), table.name) {
			prints = append(prints, table.start())
		}
	}
	waiting.Wait()
	for _, print := range prints {
		print()
		fmt.Println()
	}
}

func ms(d time.Duration) string {
	value := d.Seconds() * 1000
	if value < 10 {
		return fmt.Sprintf("%.2f ms", value)
	}
	return fmt.Sprintf("%.0f ms", value)
}

func mib(size float64) string { return fmt.Sprintf("%.1f MiB", size) }

func ratio[T time.Duration | float64 | uint64](baseline, ours T) string {
	return fmt.Sprintf("%.1f×", float64(baseline)/float64(ours))
}

// sized puts a size in the place of a name's %s.
func sized(name string, size int) string { return fmt.Sprintf(name, humanize.Comma(int64(size))) }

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

func holds(text, want string) { expect(strings.Contains(text, want), "no %q in %s", want, text) }

func check(err error) { expect(err == nil, "%v", err) }

func must[T any](value T, err error) T {
	check(err)
	return value
}
