package wire

import "go.lsp.dev/uri"

// A Buffer is the text of an open document at one moment, as in LSP's didOpen.
type Buffer struct {
	URI     uri.URI `json:"uri"`
	Text    string  `json:"text"`
	Version int32   `json:"version"`
}

// DocumentParams name a document.
type DocumentParams struct {
	URI string `json:"uri"`
}

// Document is a document's text.
type Document struct {
	Text     string `json:"text"`
	Version  string `json:"version" doc:"Stands for this text, in didLoad or else in the next write."`
	ReadOnly bool   `json:"readOnly"`
	Title    string `json:"title" doc:"Names the project."`
}

// WriteParams save a document.
type WriteParams struct {
	URI       string   `json:"uri"`
	Text      string   `json:"text"`
	Version   string   `json:"version,omitzero" doc:"Without buffers: that of the last read that the buffer took, or of its last save."`
	Overwrite bool     `json:"overwrite,omitzero" doc:"Send the changed paths over a conflict. With buffers, only over one that the user has been shown."`
	Conflicts []string `json:"conflicts,omitzero" doc:"With overwrite: the paths of the conflict that the user was shown. A conflict at another path is then reported, not overwritten."`
	Undone    bool     `json:"undone,omitzero" doc:"With buffers: the editor's undo has gone back past the last reload or merge. The daemon may not have seen that."`
	Base      string   `json:"base,omitzero" doc:"Without buffers: the text that version stands for, in case the daemon no longer has it."`
}

// WriteResult is a successful save.
type WriteResult struct {
	Version string `json:"version" doc:"The version of the text that was sent."`
	Message string `json:"message"`
	Reveal  string `json:"reveal,omitzero" doc:"A node to show in the tree, without taking the focus: Sandboxes, if the save went into one."`
}

// LoadParams say which read a buffer holds.
type LoadParams struct {
	URI     string `json:"uri"`
	Version string `json:"version"`
	IsNew   bool   `json:"isNew,omitzero" doc:"The buffer held no text before, so its undo can bring none back."`
}

// BufferState is what an editor keeps with a buffer.
type BufferState struct {
	URI   string `json:"uri"`
	State string `json:"state" doc:"Opaque. It holds the document's saved text, so keep it as privately as the buffer."`
}

// CloseParams close the documents of an account or a server that is no longer in use.
type CloseParams struct {
	Edited bool `json:"edited" doc:"Also close the buffers that have edits, asking first."`
}
