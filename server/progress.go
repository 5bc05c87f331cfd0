package server

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/session"
)

// A progress is a piece of work that the user can cancel.
type progress struct {
	editor *editor
	token  string
	shown  bool
}

func (e *editor) ShowsProgressMessages() bool { return e.features.ProgressMessages }

func (e *editor) Progress(ctx context.Context, title string) (context.Context, session.Progress) {
	ctx, cancel := context.WithCancel(ctx)
	p := &progress{editor: e, token: fmt.Sprint("agentstack-", e.lastToken.Add(1))}
	e.cancels.Store(p.token, cancel)
	p.shown = e.can("window.workDoneProgress") &&
		e.callBriefly(ctx, protocol.MethodWindowWorkDoneProgressCreate, object{"token": p.token}, nil) == nil
	p.send(protocol.WorkDoneProgressBegin{Kind: "begin", Title: asText(title), Cancellable: new(true)})
	return ctx, p
}

func (p *progress) Report(message string) {
	p.send(protocol.WorkDoneProgressReport{Kind: "report", Message: new(asText(message))})
}

func (p *progress) End() {
	p.editor.cancel(p.token)
	p.send(protocol.WorkDoneProgressEnd{Kind: "end"})
}

func (p *progress) send(value any) {
	if p.shown {
		p.editor.conn.Notify(protocol.MethodProgress, object{"token": p.token, "value": value})
	}
}

func (e *editor) cancel(token string) {
	if cancel, ok := e.cancels.LoadAndDelete(token); ok {
		cancel.(context.CancelFunc)()
	}
}

func (s *server) cancelProgress(params jsontext.Value) {
	s.editor.cancel(gjson.GetBytes(params, "token").String())
}
