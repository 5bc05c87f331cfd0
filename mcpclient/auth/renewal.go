package auth

import (
	"context"

	"agentstack-sidecar/mcpclient"
)

// Secret returns what to send for a project, renewed if it is near its end or was rejected. A write is never sent
// twice, so after its rejection it is the next call that renews. It is for [mcpclient.Options.Credential].
func (p *Provider) Secret(ctx context.Context, project mcpclient.ProjectID) (string, error) {
	credential, err := p.Require(ctx, project)
	if err != nil {
		return "", err
	}
	p.mu.Lock()
	rejected := credential.Secret == p.rejected
	p.mu.Unlock()
	switch {
	case credential.NeedsRenewal():
		if renewed, err := p.renew(ctx, credential); err == nil || credential.Expired() {
			return renewed.Secret, err
		}
	case rejected:
		credential = p.afterRejection(ctx, credential)
	}
	return credential.Secret, nil
}

// Replace returns a token to use in place of a rejected one, or "". It is for [mcpclient.Options.Renew].
func (p *Provider) Replace(ctx context.Context, project mcpclient.ProjectID, rejected string) string {
	credential := p.For(project)
	if credential.Secret == rejected {
		credential = p.afterRejection(ctx, credential)
	}
	if credential.Secret == rejected {
		return ""
	}
	return credential.Secret
}

// Observe takes note of how a call with the project's credential ended.
func (p *Provider) Observe(project mcpclient.ProjectID, err error) {
	sent := p.For(project)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case sent.RefreshToken == "":
	case err == nil:
		p.rejected, p.unproven = "", ""
	case mcpclient.KindOf(err) == mcpclient.Unauthorized:
		p.rejected = sent.Secret
	}
}

// afterRejection returns a renewal of the credential, or else the credential itself.
func (p *Provider) afterRejection(ctx context.Context, credential Credential) Credential {
	p.mu.Lock()
	hopeless := credential.RefreshToken == "" || credential.Secret == p.unproven
	p.mu.Unlock()
	if hopeless {
		return credential
	}
	renewed, err := p.renew(ctx, credential)
	if err != nil {
		return credential
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unproven = renewed.Secret
	return renewed
}

func (p *Provider) renew(ctx context.Context, stale Credential) (Credential, error) {
	renewed, err := p.Vault.Renew(ctx, stale, p.OAuth())
	if err != nil {
		p.RenewalFailed(err, stale.Expired())
		return Credential{}, err
	}
	if !renewed.SameAs(stale) {
		p.Reloaded()
		return Credential{}, withdrawn()
	}
	return renewed, nil
}
