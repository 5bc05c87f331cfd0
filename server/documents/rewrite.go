package documents

import (
	"bytes"
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// This file saves what has no dry run and no digest: rules, assets, and data on
// the classic service. It reads again, compares, writes and reads back, which
// narrows the race with another writer and cannot close it.

func (s *save) rewrite(ctx context.Context) error {
	for asked := false; ; asked = true {
		question, err := s.rewriteOnce(ctx, asked)
		if question == "" {
			return err
		}
		// The answer takes time, so the read is made again after it.
		if err := s.confirm(ctx, question); err != nil {
			return err
		}
	}
}

// rewriteOnce saves, unless it returns a question that must be asked first.
func (s *save) rewriteOnce(ctx context.Context, asked bool) (question string, err error) {
	select {
	case s.store.rewriting <- struct{}{}:
		defer func() { <-s.store.rewriting }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	seen, err := s.look(ctx, nil)
	if err != nil {
		return "", err
	}
	fresh := seen[0]
	defer collectOften(len(fresh.value))()
	if fresh.cutShort {
		return "", errCutShort()
	}
	for i, seen := range fresh.within(pathsOf(s.writes)) {
		w := s.writes[i]
		w.judge(s.allowingNewSettings(w, seen), s.overwrite)
		w.theirs = bytes.Clone(w.theirs) // or it would keep all of fresh in memory
		w.masked = looksMasked(w.theirs)
	}
	writes := inState(s.writes, unsent)
	if err := s.conflicts(); err != nil || len(writes) == 0 {
		return "", err
	}
	update, sent := s.updateStep(fresh.value, writes)
	for _, value := range sent {
		if err := refuseReferences(value); err != nil {
			return "", err
		}
	}
	if !asked && slices.ContainsFunc(sent, looksMasked) {
		return "This save must also send values that you did not change, and some look masked. If they are, the mask replaces the real value, and that cannot be undone.", nil
	}
	if s.dryRun {
		return "", nil
	}
	return "", s.commit(ctx, func(ctx context.Context) error { return s.commitUpdate(ctx, update, writes) })
}

// updateStep returns the step that stores writes in fresh, and the values that it carries.
// Of a rule or an asset it sends only the fields that writes touch.
func (s *save) updateStep(fresh jsontext.Value, writes []*write) (mcpclient.Step, []jsontext.Value) {
	changes := make([]rawjson.Change, len(writes))
	for i, w := range writes {
		changes[i] = rawjson.Change{Path: w.Path, After: w.value}
	}
	whole, kind := rawjson.Apply(fresh, changes), s.record()
	if kind == nil {
		return mcpclient.Step{Action: mcpclient.ActionUpdateProject, Params: mcpclient.Params{"data": whole}}, []jsontext.Value{whole}
	}
	params := mcpclient.Params{}
	var fields []rawjson.Path
	for _, w := range writes {
		if _, listed := params[w.Path[0]]; !listed {
			params[w.Path[0]], fields = nil, append(fields, w.Path[:1])
		}
	}
	values := rawjson.GetAll(whole, fields)
	for i, field := range fields {
		if values[i] != nil { // undoing a new field can only empty it
			params[field[0]] = values[i]
		}
	}
	return kind.UpdateStep(s.ID, params), values
}

func (s *save) commitUpdate(ctx context.Context, update mcpclient.Step, writes []*write) error {
	results, err := s.client.Run(ctx, mcpclient.Batch{Project: s.Project, Steps: []mcpclient.Step{update, s.wholeStep()}})
	if err == nil {
		err = results[0].Err
	}
	for _, w := range writes {
		w.state = stateAfter(err)
	}
	if err != nil {
		return err
	}
	if whole, err := s.parseWhole(results[1]); err == nil && s.verify(writes, whole.within(pathsOf(writes))) == nil {
		return nil
	}
	// Rules are stored a moment later, so a read that disagrees is made once more.
	seen, err := s.look(ctx, pathsOf(writes)...)
	if err != nil {
		for _, w := range writes {
			w.state = unknown
		}
		return mcpclient.Errorf(mcpclient.OutcomeUnknown, "The outcome is unknown: the service accepted the save, but reading it back failed. %w", err)
	}
	if err = s.verify(writes, seen); err != nil && s.client.APIVersion() != mcpclient.Classic {
		// A sandbox would explain it.
		mode, _ := s.probe(ctx, []mcpclient.Step{mcpclient.SandboxStep()})
		s.sandboxed = mcpclient.Sandboxed(mode[0].Value)
	}
	return err
}
