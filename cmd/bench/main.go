// Command bench times the built program against the emulator, beside its
// baselines, and prints Markdown tables. Run it with make bench.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"agentstack-sidecar/mcpclient/emulator"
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

func main() {
	log.SetFlags(0)
	flag.Parse()
	for _, table := range []struct {
		name  string
		print func()
	}{{"targets", printTargets}, {"scale", printScale}, {"endurance", printEndurance}} {
		if slices.Contains(strings.Split(*only, ","), table.name) {
			table.print()
			fmt.Println()
		}
	}
}

// A service is an emulator on loopback, with a folder for the files of those who use it.
type service struct {
	*emulator.Server
	url, folder string
	// home is shared by all programs if it is set. Otherwise each starts with nothing on disk.
	home          string
	stopListening func()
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

func (s *service) stop() {
	s.stopListening()
	check(os.RemoveAll(s.folder))
}

func (s *service) newFolder() string { return must(os.MkdirTemp(s.folder, "")) }

func (s *service) newFile(name, text string) string {
	path := filepath.Join(s.newFolder(), name)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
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

// command prepares the program, signed in to s.
func (s *service) command(args ...string) *exec.Cmd {
	command := exec.Command(*program, args...)
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "AGENTSTACK_") })
	command.Env = append(env, "AGENTSTACK_SIDECAR_HOME="+cmp.Or(s.home, s.newFolder()), "AGENTSTACK_SECRET_STORE=memory",
		"AGENTSTACK_BASE_URL="+s.url, "AGENTSTACK_API_KEY="+emulator.Key, "AGENTSTACK_PROJECT_ID=4107")
	return command
}

func timed(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}

// sideBySide runs work that mostly waits for the service, all at once.
func sideBySide[T any](count int, work func(i int) T) []T {
	results := make([]T, count)
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() { results[i] = work(i) })
	}
	all.Wait()
	return results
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

func mib(size float64) string { return fmt.Sprintf("%.1f MiB", size) }

func ratio[T time.Duration | float64 | int](baseline, ours T) string {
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
