package server

import (
	"slices"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// Runbooks and project files are checked in the background: after an edit, and again when what they are
// read against changes. Tabs and the explorer publish their own diagnostics, in step with their bases.

// recheck publishes a buffer's diagnostics soon. s.mu is held.
func (s *server) recheck(open *openBuffer) {
	if open.stale = true; open.checking {
		return
	}
	open.checking = true
	s.spawn(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for open.stale {
			open.stale = false
			b, failures := open.buffer, open.failures
			s.mu.Unlock()
			var diagnostics []protocol.Diagnostic
			if b.kind == runbookFile {
				diagnostics = s.checkRunbook(b, failures)
			} else {
				diagnostics = s.checkProjectFile(b)
			}
			if s.mu.Lock(); s.open[b.URI] == open && open.buffer == b {
				s.editor.Publish(b.Buffer, diagnostics)
			}
		}
		open.checking = false
	})
}

// recheckAll renews the diagnostics and code lenses of some kinds of buffer. s.mu is held.
func (s *server) recheckAll(kinds ...kind) {
	found := false
	for _, open := range s.open {
		if slices.Contains(kinds, open.kind) {
			s.recheck(open)
			found = true
		}
	}
	if found && s.editor.can("workspace.codeLens.refreshSupport") {
		s.spawn(func() { _ = s.editor.callBriefly(s.ctx, protocol.MethodWorkspaceCodeLensRefresh, nil, nil) })
	}
}

func (s *server) treeChanged(ids []string) {
	s.conn.Notify(wire.MethodTreeChanged, wire.TreeChange{IDs: ids})
	s.checkService(nil)
	if slices.Contains(ids, "") || slices.Contains(ids, treeview.ActionsID) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.recheckAll(runbookFile)
	}
}

func (s *server) statusChanged(status wire.Status) {
	s.conn.Notify(wire.MethodStatusChanged, status)
	s.checkService(&status)
	s.mu.Lock()
	defer s.mu.Unlock()
	if status.State != s.lastStatus.State || status.Text != s.lastStatus.Text {
		s.recheckAll(runbookFile, projectFile)
	}
	s.lastStatus = status
}
