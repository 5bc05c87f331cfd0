package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/account"
	"agentstack-sidecar/server/session"
)

const (
	reachTimeout = 10 * time.Second
	// No project is likely to have this key, so reading it sends no data.
	absentName = "agentstack_sidecar_doctor_probe"
)

// Examine checks everything between the settings and the service.
func Examine(ctx context.Context, r *session.Request) *Report {
	settings := r.Session.Current()
	report := &Report{
		Program:  fmt.Sprintf("agentstack-sidecar %s, %s, %s/%s", cmp.Or(r.Session.Version, "dev"), runtime.Version(), runtime.GOOS, runtime.GOARCH),
		Settings: listSettings(settings),
	}
	add := func(name string, check Check) (passed bool) {
		report.Checks = append(report.Checks, check.named(name))
		return check.Verdict != Failed
	}
	if r.Problem != nil {
		add("settings", failed(r.Problem, "Nothing is sent until this is mended."))
		return report
	}

	add("settings", checkSettings(settings, r.Session.SettingsPath()))
	info := r.Credentials.Describe(r.Selected().ID)
	add("store", checkStore(info))
	add("credential", checkCredential(r, info))
	add("proxy", checkProxy(r, settings.Proxy))
	health, err := reach(ctx, r.Client)
	add("TLS", checkTLS(r, health, err))
	switch {
	case !add("reachability", checkReachable(r, health, err)):
	case !r.SignedIn():
		add("access", skipped("There is no credential to try."))
	case add("access", checkAccess(ctx, r)) && add("project", checkProject(ctx, r)):
		add("generation", checkGeneration(ctx, r))
	}
	return report
}

func listSettings(settings session.Settings) (list []Setting) {
	for _, declared := range session.SettingTable {
		value, isSet := settings.Values[declared.Name]
		// Either may be too malformed for redaction by shape to find its password.
		if at := strings.LastIndexByte(value, '@'); at >= 0 && (declared.Name == "proxy" || declared.Name == "baseUrl") {
			value = redact.Mask + value[at:]
		}
		if declared.Name == "protectedProjects" && settings.Protected != nil {
			value = fmt.Sprint(settings.Protected) // the lists of all sources add up
		}
		if declared.Name == "apiKey" {
			value, isSet = redact.Mask, settings.APIKey != ""
		}
		if address, _, hasQuery := strings.Cut(value, "?"); hasQuery {
			value = address + "?" + redact.Mask
		}
		if isSet {
			list = append(list, Setting{declared.Name, scrub(value), settings.Sources[declared.Name]})
		}
	}
	return list
}

func checkSettings(settings session.Settings, path string) Check {
	switch {
	case settings.WriteProblem != nil:
		return failed(settings.WriteProblem, "No write is sent until this is mended.")
	case len(settings.Ignored) > 0:
		return warning(path+" has names that are no settings: "+strings.Join(settings.Ignored, ", ")+".", "Correct or remove them.")
	case path == "":
		return skipped("This user has no home, and so no settings file.")
	}
	return ok("The file for every editor, shell and agent is %s.", path)
}

func checkStore(info auth.Info) Check {
	const useFile = "set secretStore or AGENTSTACK_SECRET_STORE to file"
	switch {
	case info.KeyName != "":
		return skipped("Not read, since " + info.From() + " gives the key.")
	case info.StoreError != nil:
		return failed(info.StoreError, "Unlock or start it and try again, or "+useFile+".")
	case info.Unsaved:
		return warning("A store failed, so a credential is in memory only.", "Copy API Key keeps it from being lost.")
	case info.Store == "":
		return warning("This machine has no keyring.", "Signing in asks where the credential may go. In a script, "+useFile+".")
	case info.Store == auth.File:
		return ok("Credentials are kept in %s: %s.", info.Store.Place(), info.Path)
	}
	return ok("Credentials are kept in %s.", info.Store.Place())
}

func checkCredential(r *session.Request, info auth.Info) Check {
	switch {
	case !info.SignedIn && info.StoreError != nil:
		return skipped("The store cannot be read.")
	case !info.SignedIn:
		return failed(mcpclient.Errorf(mcpclient.Unauthorized, "You are not signed in to %s.", r.Service()), signInAgain(r))
	case info.Preview == "":
		return ok("Keys for %d projects, from %s, and none for an account.", info.ProjectKeys, info.From())
	}
	check := ok("Using %s, from %s.", info.Noun(), info.From())
	if info.Renews {
		check.Detail += " It is renewed as needed."
	} else if !info.ExpiresAt.IsZero() {
		check.Detail += " Its expiry is " + info.ExpiresAt.Format(time.RFC3339) + "."
	}
	return check
}

func signInAgain(r *session.Request) string {
	return "Run agentstack-sidecar login" + r.ProfileFlag() + ", or in an editor Sign In or Set API Key."
}

func checkProxy(r *session.Request, setting string) Check {
	target, err := url.Parse(r.Origin())
	var proxy *url.URL
	if err == nil && !r.Demo {
		proxy, err = mcpclient.ProxyFor(target, setting)
	}
	switch {
	case err != nil:
		return failed(err, "Check the proxy setting, HTTPS_PROXY and HTTP_PROXY.")
	case proxy == nil:
		return ok("None: the connection is direct.")
	case setting == "":
		return ok("Through %s://%s, from the environment.", proxy.Scheme, proxy.Host)
	}
	return ok("Through %s://%s, from the proxy setting.", proxy.Scheme, proxy.Host)
}

type healthPage struct {
	status int
	tls    *tls.ConnectionState
}

// reach asks for the health page, with no credential.
func reach(ctx context.Context, client *mcpclient.Client) (healthPage, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, client.BaseURL()+"/health", nil)
	if err != nil {
		return healthPage{}, err
	}
	response, err := client.HTTPClient().Do(request)
	if err != nil {
		return healthPage{}, mcpclient.TransportError(request.URL.Host, err)
	}
	return healthPage{response.StatusCode, response.TLS}, response.Body.Close()
}

func checkTLS(r *session.Request, health healthPage, err error) Check {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return failed(err, "Set caFile or AGENTSTACK_CA_FILE to the PEM file of your network's CA.")
	}
	_, insecure := mcpclient.ParseBaseURL(r.Client.BaseURL(), false)
	switch {
	case insecure != nil:
		return warning("None: plain http shows your key to the network.", "Use an https base URL.")
	case err != nil:
		return skipped("No connection was made.")
	case health.tls == nil:
		return ok("Not needed: the service is on this machine.")
	}
	certificate := health.tls.PeerCertificates[0]
	return ok("%s. The certificate is from %s, and is good until %s.",
		tls.VersionName(health.tls.Version), certificate.Issuer, certificate.NotAfter.Format(time.DateOnly))
}

func checkReachable(r *session.Request, health healthPage, err error) Check {
	const remedy = "Check the base URL, the network and the proxy."
	switch {
	case err != nil:
		return failed(err, remedy)
	case health.status >= http.StatusInternalServerError, health.status == http.StatusForbidden, health.status == http.StatusProxyAuthRequired:
		return warning(fmt.Sprintf("%s answers its health page with status %d.", r.Origin(), health.status), remedy)
	case r.Demo:
		return ok("The built-in demo answers.")
	}
	return ok("%s answers.", r.Origin())
}

func checkAccess(ctx context.Context, r *session.Request) Check {
	project, _ := someProject(ctx, r) // the call below tells why there is none
	info := r.Credentials.Describe(project)
	if !info.OwnKey {
		project = 0
	}
	err := account.CheckAccess(ctx, r.Client, project).Err
	switch status := mcpclient.ErrorOf(err).Status; {
	case err == nil:
		return ok("The service accepts the credential.")
	case mcpclient.KindOf(err) == mcpclient.Unauthorized && info.KeyName != "":
		return failed(err, "Correct "+info.From()+", or remove it and sign in.")
	case mcpclient.KindOf(err) == mcpclient.Unauthorized:
		return failed(err, signInAgain(r))
	case mcpclient.KindOf(err) == mcpclient.Forbidden:
		return warning("The credential may read neither its profile nor its projects.", "Give --project, or use a key with more capabilities.")
	case status == http.StatusProxyAuthRequired:
		return failed(err, "Put the proxy's user and password in the proxy setting or HTTPS_PROXY.")
	case mcpclient.KindOf(err) == mcpclient.RateLimited:
		return failed(err, "Check the plan's limits and their use, in the service's dashboard.")
	case isOutage(err) && status/100 != 3, status >= http.StatusInternalServerError:
		return failed(err, tryLater)
	default:
		return failed(err, "Check that the base URL is the MCP endpoint, which usually ends in /mcp.")
	}
}

// someProject is the selected project or, since any will do for a read, the first, or 0.
func someProject(ctx context.Context, r *session.Request) (mcpclient.ProjectID, error) {
	if selected := r.Selected().ID; selected != 0 {
		return selected, nil
	}
	projects, err := r.Projects(ctx)
	if len(projects) == 0 {
		return 0, err
	}
	return mcpclient.ParseProjectID(projects[0].ID)
}

// checkProject keeps a project that is gone, or a list that fails, from being blamed on every later check.
func checkProject(ctx context.Context, r *session.Request) Check {
	project, err := someProject(ctx, r)
	if project != 0 {
		_, err = r.Client.Call(ctx, project, mcpclient.ActionGetStats, nil)
	}
	switch {
	case isOutage(err):
		return unanswered(err)
	case project == 0 && err != nil:
		return warning("The list of projects cannot be read ("+classify(err)+").", "Give --project, or set projectId.")
	case project == 0:
		return skipped("The credential reaches no project.")
	case isKind(err, mcpclient.NotFound) && !mcpclient.IsUnknownAction(err) && !isListed(ctx, r, project):
		return failed(mcpclient.Errorf(mcpclient.Invalid, "The service has no project %s.", project), "Correct --project or projectId, or select another project.")
	case err != nil:
		return warning(fmt.Sprintf("The figures of project %s cannot be read (%s).", project, classify(err)), "Check your access to it.")
	}
	return ok("Project %s can be read.", project)
}

func isListed(ctx context.Context, r *session.Request, project mcpclient.ProjectID) bool {
	projects, _ := r.Projects(ctx) // a list that cannot be read contradicts nothing
	return slices.ContainsFunc(projects, func(listed mcpclient.Record) bool { return listed.ID == project.String() })
}

func checkGeneration(ctx context.Context, r *session.Request) Check {
	project, _ := someProject(ctx, r)
	if project == 0 {
		return skipped("There is no project to ask about.")
	}
	err := r.Client.Read(ctx, mcpclient.DataQuery(project, []string{absentName}))[0].Err
	route := ""
	if r.Client.UsesToolsRoute() {
		route = " It has only the older /tools route."
	}
	switch {
	case r.Client.APIVersion() == mcpclient.Classic:
		return ok("Classic: a save reads, compares and writes the whole document.%s", route)
	case err == nil, mcpclient.KindOf(err) == mcpclient.NotFound:
		return ok("Current: a save sends only the paths that changed.%s", route)
	case isOutage(err):
		return unanswered(err)
	}
	return warning("Unknown, since project data cannot be read ("+classify(err)+").", "Check your access to project "+project.String()+".")
}
