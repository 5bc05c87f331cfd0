package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/server/account"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// setSecret only stores. The command setApiKey also checks the key with the service.
func (s *server) setSecret(ctx context.Context, params wire.SecretParams) (wire.SecretStored, error) {
	key, keyErr := auth.ParseKey(params.Value)
	project, projectErr := params.ProjectID.Project()
	r, err := s.session.Begin(ctx, s.caller())
	if err := cmp.Or(keyErr, projectErr, err); err != nil {
		return wire.SecretStored{}, err
	}
	stored, err := account.StoreKey(ctx, r, project, key)
	return wire.SecretStored{Store: string(stored.Store)}, err
}

func (s *server) deleteSecret(ctx context.Context, params wire.SecretParams) (any, error) {
	project, projectErr := params.ProjectID.Project()
	r, err := s.session.Begin(ctx, s.caller())
	if err := cmp.Or(projectErr, err); err != nil {
		return nil, err
	}
	return nil, account.DeleteKey(ctx, r, project)
}

func (s *server) secretStatus(ctx context.Context, _ none) (wire.SecretStatus, error) {
	c := s.session.Connect(ctx)
	info, settings := c.Credentials.Describe(c.Selected().ID), s.session.Current()
	status := wire.SecretStatus{Source: "store", Store: cmp.Or(string(info.Store), "none"), Preview: info.Preview}
	if info.KeyName != "" {
		status.Source, status.Store = "setting", settings.SecretStore
	}
	if !info.SignedIn {
		status.Source = "none"
	} else if info.KeyName != "" && settings.Sources["apiKey"] == session.FromEnvironment {
		status.Source = "environment"
	}
	if !info.ExpiresAt.IsZero() {
		status.ExpiresAt = info.ExpiresAt.Format(time.RFC3339)
	}
	return status, ctx.Err()
}

// editorSecrets is the editor's secret storage, as a store.
type editorSecrets struct{ editor *editor }

func (e editorSecrets) Get(ctx context.Context, key string) (value string, err error) {
	err = e.call(ctx, wire.MethodStorageGet, wire.SecretStorageParams{Key: key}, &value)
	return value, err
}

func (e editorSecrets) Set(ctx context.Context, key, value string) error {
	return e.call(ctx, wire.MethodStorageStore, wire.SecretStorageParams{Key: key, Value: value}, nil)
}

func (e editorSecrets) Delete(ctx context.Context, key string) error {
	return e.call(ctx, wire.MethodStorageDelete, wire.SecretStorageParams{Key: key}, nil)
}

func (e editorSecrets) call(ctx context.Context, method string, params wire.SecretStorageParams, result any) error {
	if e.editor.call(ctx, method, params, result) != nil {
		return errors.New("the editor failed the request")
	}
	return nil
}
