package documents

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/session"
)

var statusWords = map[state]string{unsent: "ready", conflicted: "conflict", needless: "already there"}

// Compare makes a result document with the base, the user's value and the
// service's for each path that an edit changes. It only reads.
func (st *Store) Compare(ctx context.Context, r *session.Request, edit Edit) (uri, message string, err error) {
	at, err := writableAddress(edit.URI)
	if err != nil {
		return "", "", err
	}
	mine, err := parse("The text", edit.Text)
	if err != nil {
		return "", "", err
	}
	s := &save{remote: remote{at, r.Client}}
	var rows [][]byte
	base, err := st.baseOf(ctx, s.remote, edit)
	if mcpclient.KindOf(err) == mcpclient.Conflict {
		rows, message, err = s.compareWithoutBase(ctx, mine)
	} else if err == nil {
		rows, message, err = s.compare(ctx, base, mine)
	}
	if err != nil {
		return "", "", err
	}
	report := object(
		member{"document", quoted(at.URI())}, member{"summary", quoted(message)},
		member{"changes", fmt.Appendf(nil, "[%s]", bytes.Join(rows, []byte(",")))},
	)
	return st.AddResult(fmt.Sprintf("Changes to %s · %s", at.Title(), r.Named(ctx, at.Project)), report), message, nil
}

func (s *save) compare(ctx context.Context, base, mine jsontext.Value) (rows [][]byte, summary string, err error) {
	changes, err := s.changes(base, mine)
	if err != nil || len(changes) == 0 {
		return nil, "No changes.", err
	}
	s.writes, s.newSettings = newWrites(changes), s.startsSettings(base)
	seen, err := s.look(ctx, pathsOf(s.writes)...)
	if err != nil {
		return nil, "", err
	}
	for i, w := range s.writes {
		w.judge(s.allowingNewSettings(w, seen[i]), false)
		rows = append(rows, object(
			member{"path", quoted(w.Path.String())}, member{"status", quoted(statusWords[w.state])},
			member{"base", w.Before}, member{"mine", w.After}, member{"theirs", w.theirs},
		))
	}
	return rows, sentences(countOf(s.writes), about(inState(s.writes, conflicted), "Someone else has also changed %s")), nil
}

// compareWithoutBase helps the user to carry their work over to a fresh read.
func (s *save) compareWithoutBase(ctx context.Context, mine jsontext.Value) (rows [][]byte, summary string, err error) {
	theirs, err := s.read(ctx)
	if err != nil {
		return nil, "", err
	}
	for _, change := range rawjson.Diff(theirs.value, mine, nil) {
		path := slices.Concat(s.Root(), change.Path)
		rows = append(rows, object(member{"path", quoted(path.String())}, member{"mine", change.After}, member{"theirs", change.Before}))
	}
	return rows, "The version that you opened is lost, so this lists every difference from the service, yours and other people's.", nil
}
