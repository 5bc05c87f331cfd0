package commands

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/runbook"
)

const maxRunbookLength = 64 << 20

// OpenRunbooks are the runbooks that an editor has open.
type OpenRunbooks interface {
	// File returns what the buffer holds, saved or not, or nil if it is not open.
	File(uri.URI) *runbook.File
	// Begin claims a step of a runbook, or with "" all of it, until end is called. It fails if that is running already.
	Begin(document uri.URI, step string) (end func(), ok bool)
	// Ran marks the steps that failed, in place of those marked before.
	Ran(uri.URI, runbook.Failures)
}

func runRunbook(ctx context.Context, c *Call) (Result, error) {
	location, err := c.text(ctx, "uri", "Path of the runbook")
	if err != nil {
		return Result{}, err
	}
	document, file, err := c.Runner.openRunbook(location)
	if err != nil {
		return Result{}, err
	}
	if digest := c.arg("digest"); digest != "" && digest != file.Digest(c.Origin()) {
		return Result{}, mcpclient.Errorf(mcpclient.Conflict, "Nothing was sent: the runbook or the server has changed since this was offered. Choose it again.")
	}
	name := filepath.Base(document.Path())
	if c.Runner.Runbooks != nil {
		end, ok := c.Runner.Runbooks.Begin(document, c.args["step"])
		if !ok { // the second click of a double click
			return Result{Message: mcpclient.Line(name, 80) + " is already running."}, nil
		}
		defer end()
	}
	if c.arg("rows") != "" || c.flag("dryRun") || c.flag("again") || file.UsesRows() {
		return c.runForRows(ctx, document.FsPath(), file)
	}
	outcome, err := c.Runner.Execute(ctx, c.Request, file, RunOptions{Name: name, Step: c.args["step"], Project: c.project})
	if err != nil {
		return Result{}, err
	}
	if c.Runner.Runbooks != nil {
		c.Runner.Runbooks.Ran(document, outcome.Failures())
	}
	result := c.showOutcome(outcome, name, outcome.Tally()+".")
	if failure := outcome.Err(); failure != nil {
		return Result{URI: result.URI}, failure
	}
	return result, nil
}

func (r *Runner) openRunbook(location string) (uri.URI, *runbook.File, error) {
	// One letter before a colon is a Windows drive.
	document, err := uri.Parse(location)
	if strings.Index(location, ":") < 2 || err != nil {
		path, _ := filepath.Abs(location) // if that fails, so will reading
		document = uri.File(path)
	}
	if r.Runbooks != nil {
		if file := r.Runbooks.File(document); file != nil {
			return document, file, nil
		}
	}
	if !document.IsFile() {
		return "", nil, invalid("%s is neither a file nor an open runbook, whose name ends in %s.", quote(location), runbook.Suffix)
	}
	file, err := ReadRunbook(document.FsPath())
	return document, file, err
}

// ReadRunbook reads a runbook from a file.
func ReadRunbook(path string) (*runbook.File, error) {
	content, err := readUpTo(maxRunbookLength, path, nil)
	if len(content) > maxRunbookLength {
		return nil, invalid("%s is over the limit of %d MiB.", path, maxRunbookLength>>20)
	}
	text, undecodable := jsonc.Decode(content)
	if err = cmp.Or(err, undecodable); err != nil {
		return nil, invalid("Cannot read the runbook: %w.", err)
	}
	return runbook.Parse(text), nil
}

// readUpTo reads input, or with none the file at path, or as much as shows that it is over a limit.
func readUpTo(limit int64, path string, input io.Reader) ([]byte, error) {
	if input == nil {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	return io.ReadAll(io.LimitReader(input, limit+1))
}
