package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// untouchedDraftLife is how long a draft with no edits waits for an editor that may still be open.
const untouchedDraftLife = 7 * 24 * time.Hour

// A draft is a private folder with the text being edited and its base.
type draft struct{ folder, text, base string }

// newDraft uses the system's temporary folder only if it must, since a restart empties that.
func newDraft(state string, at resource.Ref, text string) (draft, error) {
	pattern, root := "agentstack-"+at.Project.String()+"-", ""
	if state != "" && os.MkdirAll(filepath.Join(state, "drafts"), 0o700) == nil {
		root = filepath.Join(state, "drafts")
		removeUntouchedDrafts(root)
	}
	folder, err := os.MkdirTemp(root, pattern)
	if err != nil {
		folder, err = os.MkdirTemp("", pattern)
	}
	if err != nil {
		return draft{}, fmt.Errorf("there is nowhere to put the text, so set AGENTSTACK_SIDECAR_HOME to a folder that you can write to: %w", err)
	}
	d := draft{folder, filepath.Join(folder, at.Kind.Name+".json"), filepath.Join(folder, "base.json")}
	return d, errors.Join(privatefile.Write(d.text, []byte(text)), privatefile.Write(d.base, []byte(text)))
}

// removeUntouchedDrafts removes old folders that hold just a base and a text that equals it.
func removeUntouchedDrafts(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		folder := filepath.Join(root, entry.Name())
		files, _ := os.ReadDir(folder)
		if info, err := entry.Info(); err != nil || len(files) != 2 || time.Since(info.ModTime()) < untouchedDraftLife {
			continue
		}
		first, err1 := os.ReadFile(filepath.Join(folder, files[0].Name()))
		second, err2 := os.ReadFile(filepath.Join(folder, files[1].Name()))
		if err1 == nil && err2 == nil && bytes.Equal(first, second) {
			_ = os.RemoveAll(folder) // the next edit tries again
		}
	}
}

// putCommand returns the command line that saves the draft.
func (d draft) putCommand(r *session.Request, uri string) string {
	service := "--base-url " + r.Client.BaseURL() + r.ProfileFlag()
	if r.Demo {
		service = "--demo"
	}
	return fmt.Sprintf(`agentstack-sidecar put %s %s "%s" --base "%s"`, service, uri, d.text, d.base)
}
