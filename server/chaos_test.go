package server_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/sync/errgroup"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server"
	"agentstack-sidecar/server/editortest"
	"agentstack-sidecar/server/session"
)

var chaosSeed = flag.Uint64("chaos-seed", 1, "the seed of TestChaos")

const (
	chaosRequests = 5_000
	chaosDaemons  = 4
	chaosUsers    = 12 // at work in each daemon at once
)

// chaos is what the users of all daemons have seen.
type chaos struct {
	t        *testing.T
	url      string
	otherURL string
	requests atomic.Int64
	// patient users never cancel.
	patient bool

	mu sync.Mutex
	// writes holds, for the unique name of each write, "" if it succeeded, "undone", or else the kind of its error.
	writes map[string]string
}

func TestChaos(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{LeakProtected: true, CatalogActions: 100, LogLimit: -1})
	other, otherURL := emulatortest.Start(t, emulator.Options{})
	c := &chaos{t: t, url: url, otherURL: otherURL, writes: map[string]string{}}
	m := newMachine(t)
	m["AGENTSTACK_SECRET_STORE"], m["AGENTSTACK_LOG_LEVEL"] = "file", "debug"
	editortest.Start(t, m.daemon, c.settings(url)).Call("agentstack/secrets/set", args{"value": emulator.Key})

	// The first daemon runs in this process, where its goroutines and races can be seen.
	var logs [chaosDaemons]daemonLog
	editors := []*editortest.Editor{c.open(m.loggingDaemon(&logs[0]), 0, c.settings(url))}
	for i := 1; i < chaosDaemons; i++ {
		editors = append(editors, c.open(m.program(t, &logs[i]), uint64(i), c.settings(url)))
	}
	goroutines := runtime.NumGoroutine()

	c.forbidResending(service)
	service.SetFaults(chaosFaults())
	var users sync.WaitGroup
	for i := range chaosDaemons * chaosUsers {
		users.Go(func() {
			random := rand.New(rand.NewPCG(*chaosSeed, uint64(i)))
			for n := 0; c.requests.Load() < chaosRequests; n++ {
				c.act(editors[i%chaosDaemons], random, random.IntN(200), fmt.Sprintf("chaos_%d_%d_", i, n))
			}
		})
	}
	users.Wait()
	faults := service.Faults()
	service.ClearFaults()

	for i, e := range editors {
		e.Configure(c.settings(url))
		e.Await("the tree to recover", func() bool {
			e.Run("refreshEcosystem", nil)
			return e.Children("project/4107/rules")[0].Kind == "rule" && e.Status().State == "ready"
		})
		for _, message := range e.Transcript() {
			c.checkNoSecret(message.Method, message.Params.Raw)
		}
		if i == 0 {
			// Each idle connection has three goroutines: two in a daemon and one in the emulator.
			e.Await("its goroutines to end", func() bool { return runtime.NumGoroutine() < goroutines+100 })
		}
		e.Quit()
		c.checkNoSecret("the log", logs[i].String())
		if strings.Contains(logs[i].String(), "panic") {
			t.Errorf("daemon %d panicked:\n%s", i, &logs[i])
		} else if !strings.Contains(logs[i].String(), "DEBUG") {
			t.Errorf("the log of daemon %d was not verbose", i)
		}
	}
	for _, request := range other.Requests() {
		if request.Key != "" {
			t.Errorf("the credential went to another origin: %v", request.Actions())
		}
	}
	wantEqual(t, "a new daemon's projects", editortest.Start(t, m.daemon, c.settings(url)).Children("projects")[0].Label, "Harbor")
	outcomes := c.checkWrites(service)
	if outcomes[""] == 0 || outcomes["undone"] == 0 || outcomes["outcomeUnknown"] == 0 {
		t.Errorf("the run proves little: %v", outcomes)
	}
	t.Logf("seed %d: %d requests, %d to the service; faults %v; writes by outcome %v", *chaosSeed, c.requests.Load(), service.RequestCount(), faults, outcomes)
}

// Two windows create, save and undo through faults, under each reading of the service.
func TestChaosInEveryReading(t *testing.T) {
	var readings errgroup.Group
	readings.SetLimit(12) // they mostly wait to retry
	for seed, form := range emulatortest.Readings() {
		readings.Go(func() error {
			t.Run(form.Name, func(t *testing.T) {
				service, url := emulatortest.Start(t, form.Options)
				// The classic service has no digests, so a cancelled write that lands late can undo the next one.
				c, m := &chaos{t: t, writes: map[string]string{}, patient: form.Options.Classic}, newMachine(t)
				c.forbidResending(service)
				service.SetFaults(emulator.RandomFaults(*chaosSeed+uint64(seed), 0.1, emulator.FaultProxyPage, emulator.FaultCut, emulator.FaultDrop, emulator.FaultStepError))
				var users sync.WaitGroup
				for i := range uint64(2) {
					editor, random := c.open(m.daemon, i, signedIn(url)), rand.New(rand.NewPCG(*chaosSeed+uint64(seed), i))
					users.Go(func() {
						for n := range 8 {
							c.act(editor, random, 174+random.IntN(24), fmt.Sprintf("chaos_%d_%d_", i, n))
						}
					})
				}
				users.Wait()
				if outcomes := c.checkWrites(service); outcomes[""]+outcomes["undone"] == 0 {
					t.Errorf("nothing was saved: %v", outcomes)
				}
			})
			return nil
		})
	}
	_ = readings.Wait()
}

// A daemonLog can be read while a read that was cancelled at exit is still logging its end.
type daemonLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *daemonLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *daemonLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (m machine) loggingDaemon(log io.Writer) editortest.Server {
	core := zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), zapcore.Lock(zapcore.AddSync(log)), zap.DebugLevel)
	return func(ctx context.Context, in io.Reader, out io.Writer) error {
		return server.Serve(ctx, in, out, session.Options{Version: "test", Getenv: func(name string) string { return m[name] }, Log: zap.New(core)})
	}
}

func (c *chaos) settings(url string) settings {
	return settings{"baseUrl": url, "projectId": emulator.Harbor, "requestTimeoutSeconds": 2}
}

// open starts an editor that fails, dismisses or answers the daemon's requests at random.
func (c *chaos) open(daemon editortest.Server, seed uint64, with settings) *editortest.Editor {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(*chaosSeed, ^seed))
	options := []editortest.Option{with}
	for method := range strings.FieldsSeq(editorRequests) {
		options = append(options, editortest.Handle(method, func(ctx context.Context, question gjson.Result) (any, error) {
			mu.Lock()
			defer mu.Unlock()
			switch random.IntN(6) {
			case 0:
				return editortest.Fail(ctx, question)
			case 1:
				return nil, nil
			case 2:
				return []int{7}, nil
			}
			return args{"success": true, "value": "9013", "title": question.Get("actions.0.title").Str, "id": question.Get("items.0.id").Str}, nil
		}))
	}
	return editortest.Start(c.t, daemon, options...)
}

func chaosFaults() func(emulator.Request) *emulator.Fault {
	common := emulator.RandomFaults(*chaosSeed, 0.15, emulator.FaultStatus, emulator.FaultQuota, emulator.FaultProxyPage, emulator.FaultCut,
		emulator.FaultStall, emulator.FaultDrop, emulator.FaultWrongShape, emulator.FaultStepError, emulator.FaultRedirect)
	requests := 0
	return func(r emulator.Request) *emulator.Fault {
		// These two cost 64 MiB or a whole timeout each.
		switch requests++; requests % 1000 {
		case 250:
			return &emulator.Fault{Kind: emulator.FaultEndless}
		case 750:
			return &emulator.Fault{Kind: emulator.FaultStall}
		}
		return common(r)
	}
}

// act does the thing that n, which is below 200, picks from what a user might do. name is unique.
func (c *chaos) act(e *editortest.Editor, random *rand.Rand, n int, name string) {
	send := func(method string, params any) (gjson.Result, *editortest.Error) {
		c.requests.Add(1)
		pending := e.Send(method, params)
		if random.IntN(20) == 0 && !c.patient {
			pending.Cancel()
		}
		result, err := pending.Wait()
		if err == nil {
			c.checkNoSecret(method, result.Raw)
		} else if c.checkNoSecret(method, err.Message); err.Code != -32800 && (err.Code != -32803 || err.Data.Kind == "") {
			c.t.Errorf("%s %v failed with %v", method, params, err)
		}
		return result, err
	}
	run := func(command string, arguments args) (gjson.Result, *editortest.Error) {
		return send("workspace/executeCommand", args{"command": "agentstack-mcp." + command, "arguments": []args{arguments}})
	}
	// wrote notes how a write ended. Half of those that succeeded are then looked up in History and undone.
	wrote := func(project int, err *editortest.Error) {
		if c.record(name, "", err); err != nil || random.IntN(2) == 0 {
			return
		}
		rows, _ := send("agentstack/tree/children", args{"id": fmt.Sprintf("project/%d/history", project)})
		row := rows.Get(`nodes.#(description%"*` + name + `*")`)
		if !row.Exists() {
			return
		}
		_, _ = run("showHistoryEntry", args{"node": row.Get("id").Str})
		if _, err := run("undoSave", args{"node": row.Get("id").Str, "confirm": true}); err == nil || err.Data.Kind == "outcomeUnknown" {
			c.record(name, "undone", err)
		}
	}
	project := fmt.Sprint(emulator.Harbor + random.IntN(3))
	section := "project/" + project + "/" + sectionNames[random.IntN(len(sectionNames))]

	switch {
	case n < 70:
		_, _ = send("agentstack/tree/children", args{"id": section})
	case n < 90:
		_, _ = send("agentstack/tree/children", args{"id": []string{"", "projects", "actions", "project/" + project}[n%4]})
	case n < 100:
		_, _ = send([]string{"agentstack/status", "agentstack/secrets/status"}[n%2], nil)
	case n < 115:
		_, _ = run([]string{"refreshEcosystem", "loadMore", "selectProject"}[n%3], args{"node": section})
	case n < 135:
		_, _ = run([]string{"executeSchedulerTask", "copyUserId", "showWalletBalance", "listRules", "find", "switchProject"}[n%6], args{})
	case n < 145:
		_, _ = send("agentstack/document/read", args{"uri": "agentstack:/" + section + ".json"})
	case n < 155:
		_, _ = send("agentstack/chat", args{"prompt": []string{"project details", "list users", "balance"}[n%3]})
	case n < 160:
		_, _ = send("agentstack/tools/call", args{"name": "agentstack_execute", "input": `{"action":"projects.get_project","params":{"project_id":4107}}`})
	case n < 178:
		result, err := run("createAsset", args{"projectId": emulator.Lantern, "name": name, "type": "item"})
		if strings.Contains(result.Raw, "sandbox") { // whose assets the test cannot see
			c.record(name, "sandboxed", nil)
		} else {
			wrote(emulator.Lantern, err)
		}
	case n < 198:
		const uri = "agentstack:/project/4107/settings.json"
		if document, err := send("agentstack/document/read", args{"uri": uri}); err == nil {
			text := strings.Replace(document.Get("text").Str, "{", `{"`+name+`": 9007199254740993,`, 1)
			_, err = send("agentstack/document/write", args{"uri": uri, "text": text, "version": document.Get("version").Str})
			wrote(emulator.Harbor, err)
		}
	case n < 199:
		changed := c.settings(c.url)
		changed["requestTimeoutSeconds"] = 2 + random.IntN(2)
		e.Configure(changed)
	default:
		e.Configure(c.settings(c.otherURL))
		_, _ = send("agentstack/tree/children", args{"id": "projects"})
		e.Configure(c.settings(c.url))
	}
}

func (c *chaos) record(name, success string, err *editortest.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.writes[name] = success
	case err.Code == -32800:
		c.writes[name] = "cancelled"
	default:
		c.writes[name] = err.Data.Kind
	}
}

func (c *chaos) checkNoSecret(where, text string) {
	if strings.Contains(text, emulator.Key) || strings.Contains(text, emulator.ProtectedSecret) {
		c.t.Errorf("%s holds a secret: %.500s", where, text)
	}
}

// forbidResending fails the test if an asset is created twice, or a setting is written that is there already.
func (c *chaos) forbidResending(service *emulator.Server) {
	var created sync.Map
	service.BeforeStep(func(step emulator.Step) {
		params := gjson.Parse(step.Params)
		if name := params.Get("name").Str; step.Action == "assets.create" {
			if _, again := created.LoadOrStore(name, true); again {
				c.t.Errorf("%s was created twice", name)
			}
			return
		}
		// A new setting goes as an operation, as a merge or by its own path.
		name := params.Get(`ops.#(op=="set").path`).Str
		if params.Get("write_mode").Str == "merge" {
			name = params.Get("value.@keys.0").Str
		} else if params.Get("value").Type == gjson.Number {
			name = strings.TrimPrefix(params.Get("path").Str, "config.")
		}
		if isCommit(step) && name != "" && service.Data(emulator.Harbor, "config."+name) != "" {
			c.t.Errorf("%s was sent again: %s", name, step.Params)
		}
	})
}

// checkWrites compares what each user was told with what the service holds, in production or in a sandbox.
func (c *chaos) checkWrites(service *emulator.Server) (outcomes map[string]int) {
	held := strings.Join(service.Rows(emulator.Lantern, emulator.Assets), "")
	settings := service.Data(emulator.Harbor, "config") + service.SandboxData(emulator.Harbor, "config")
	outcomes = map[string]int{}
	for name, outcome := range c.writes {
		outcomes[outcome]++
		landed := strings.Contains(held, `"`+name+`"`) || strings.Contains(settings, `"`+name+`":9007199254740993`)
		if outcome != "outcomeUnknown" && outcome != "sandboxed" && landed != (outcome == "") {
			c.t.Errorf("%s ended as %q, and landed: %t", name, outcome, landed)
		}
	}
	return outcomes
}
