// Package account signs the user in and out, and keeps their keys. It asks the questions
// that package auth leaves open: where a credential may go, and whether a key may be lost.
package account

import (
	"context"
	"errors"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/server/session"
)

// SignIn runs the device flow and stores its token. Its message names the account if the service tells it.
func SignIn(ctx context.Context, r *session.Request) (message string, _ error) {
	if err := RefuseInDemo(r); err != nil {
		return "", err
	}
	// An approval is not asked for if the token could not be stored.
	if locked := r.Credentials.StoreError() != nil; locked || r.IsCLI {
		kind, err := update(ctx, r, auth.Unchanged, r.IsCLI)
		if locked && err == nil && !r.Credentials.Stored().Empty() {
			r.Session.Reconnect()
			return signedIn(r, "", StoreResult{Store: kind}), nil // unlocking was all that it took
		}
		if err != nil && (r.IsCLI || errors.Is(err, session.ErrBackedOut)) {
			return "", err
		}
	}
	token, err := awaitApproval(ctx, r)
	if err != nil {
		return "", err
	}
	result, err := store(ctx, r, 0, token, true)
	if err != nil {
		return "", err
	}
	return signedIn(r, CheckKey(ctx, r, 0, token).Account, result), nil
}

func signedIn(r *session.Request, name string, stored StoreResult) string {
	if name != "" {
		name = " as " + name
	}
	return "Signed in" + name + ", with a credential for " + r.Service() + ". " + stored.String()
}

// RefuseInDemo fails in the demo, which has no use for the user's credentials.
func RefuseInDemo(r *session.Request) error {
	if r.Demo {
		return mcpclient.Errorf(mcpclient.Invalid, "The demo needs no sign-in and no key. Leave it to sign in to the service.")
	}
	return nil
}

func awaitApproval(ctx context.Context, r *session.Request) (auth.Credential, error) {
	code, err := r.OAuth().Begin(ctx)
	if err != nil {
		return auth.Credential{}, err
	}
	instruction := "Enter the code " + code.UserCode + " at " + mcpclient.Line(code.URL, 500)
	waiting, progress := r.UI.Progress(ctx, "Signing in to AgentStack")
	defer progress.End()
	waiting, end := r.ShowSignIn(waiting, instruction, code.URL)
	defer end()
	if waiting.Err() == nil {
		// A message cannot be taken down once the code is spent, but many editors draw no progress.
		if ui, ok := r.UI.(interface{ ShowsProgressMessages() bool }); !ok || !ui.ShowsProgressMessages() {
			r.UI.Tell(instruction)
		}
		if !r.IsCLI {
			progress.Report(instruction)
		}
		// An editor may ask before it opens a link, and a browser may not return, so polling does not wait.
		go func() { _ = r.UI.OpenLink(waiting, code.URL) }()
	}
	token, err := r.OAuth().Await(waiting, code)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = session.ErrBackedOut
	}
	return token, err
}
