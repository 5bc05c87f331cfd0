package editortest

// WithBuffers is a plugin that says which read each buffer holds, as [Tab] does.
func WithBuffers() Option { return optionFunc(func(s *setup) { s.features["buffers"] = true }) }

// A Tab is a document as a plugin with the feature buffers holds it. It hears
// from the server only when a method is called, so that a test decides the order.
type Tab struct {
	*Editor
	URI, Title string

	// saved is the text that was last loaded or saved.
	saved, state string
	isBehind     bool
	heard        int // how much of the transcript
}

// OpenTab reads a document into a new buffer.
func (e *Editor) OpenTab(uri string) *Tab {
	e.t.Helper()
	tab, document := &Tab{Editor: e, URI: uri, heard: len(e.Transcript())}, e.ReadDocument(uri)
	e.OpenBuffer(uri, document.Text)
	tab.loaded(document, true)
	return tab
}

func (t *Tab) loaded(document Document, isNew bool) {
	t.listen()
	t.saved, t.Title, t.isBehind = document.Text, document.Title, false
	t.Notify("agentstack/document/didLoad", Args{"uri": t.URI, "version": document.Version, "isNew": isNew})
}

// listen takes in all that the server has said about what it was sent so far.
func (t *Tab) listen() {
	t.Call("agentstack/commands/complete", Args{})
	for _, message := range t.Transcript()[t.heard:] {
		if t.heard++; message.Params.Get("uri").Str != t.URI {
			continue
		}
		t.isBehind = t.isBehind || message.Method == "agentstack/document/didChange"
		if message.Method == "agentstack/document/keep" {
			t.state = message.Params.Get("state").Str
		}
	}
}

// Text returns what the buffer holds.
func (t *Tab) Text() string { return t.Buffer(t.URI) }

// IsEdited reports whether the tab has the editor's mark of unsaved edits.
func (t *Tab) IsEdited() bool { return t.Text() != t.saved }

// Reload replaces the text with a fresh read.
func (t *Tab) Reload() {
	t.t.Helper()
	document := t.ReadDocument(t.URI)
	t.ChangeBuffer(t.URI, document.Text)
	t.loaded(document, false)
}

// Follow reloads the buffer each time that the server asks for that, until condition holds.
func (t *Tab) Follow(description string, condition func() bool) {
	t.t.Helper()
	t.Await(description, func() bool {
		if t.listen(); t.isBehind && !t.IsEdited() {
			t.Reload()
		}
		return condition()
	})
}

// Save saves the buffer. It returns nil on success.
func (t *Tab) Save() *Error {
	text := t.Text()
	_, err := t.Send("agentstack/document/write", Args{"uri": t.URI, "text": text}).Wait()
	if err == nil {
		t.saved = text
	}
	t.Notify("agentstack/document/didFocus", Args{"uri": t.URI})
	return err
}

// MoveTo ends the tab's server without warning, and goes on with another. If the state is lost, that one gets only the text.
func (t *Tab) MoveTo(next *Editor, isStateLost bool) {
	t.listen()
	text := t.Text()
	_ = t.Crash()
	if t.Editor, t.heard, t.isBehind = next, 0, false; isStateLost {
		t.state = ""
	} else {
		t.Notify("agentstack/document/restore", Args{"uri": t.URI, "state": t.state})
	}
	t.OpenBuffer(t.URI, text)
}
