package session

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
)

// A Setting is one thing that a user can set. The reference and the plugins'
// manifests are generated from [SettingTable].
type Setting struct {
	Name    string
	Type    string // string, id, ids, integer or boolean
	Env     string
	Default string
	Choices []string
	// Workspace is set if a workspace's files may choose it.
	Workspace bool
	// Guard is set if it holds whichever source sets it.
	Guard bool
	Doc   string

	apply func(s *Settings, text string) error
}

const maxTimeoutSeconds = 300

// SettingTable declares every setting.
var SettingTable = []Setting{
	{
		Name: "baseUrl", Type: "string", Env: "AGENTSTACK_BASE_URL", Default: mcpclient.DefaultBaseURL,
		Doc:   "The service's MCP endpoint. A URL with no path gets /mcp.",
		apply: func(s *Settings, text string) error { s.BaseURL = text; return nil },
	},
	{
		Name: "apiKey", Type: "string", Env: "AGENTSTACK_API_KEY",
		Doc:   "A key to use in place of the stored one. Signing in is safer, since settings are plain text. A value that starts with \"Bearer \" is sent as Authorization.",
		apply: func(s *Settings, text string) error { redact.Remember(text); s.APIKey = text; return nil },
	},
	{
		Name: "profile", Type: "string", Env: "AGENTSTACK_PROFILE",
		Doc:   "Which of your accounts on the service to use. Each name has its own sign-in and selected project.",
		apply: parseProfile,
	},
	{
		Name: "projectId", Type: "id", Env: "AGENTSTACK_PROJECT_ID", Workspace: true,
		Doc: "The project to select at start. Without it, the last choice for this workspace and origin.",
		apply: func(s *Settings, text string) (err error) {
			s.Project, err = mcpclient.ParseProjectID(text)
			return err
		},
	},
	{
		Name: "requestTimeoutSeconds", Type: "integer", Default: "0",
		Doc: "How long a call may take, retries included. Values are held to 1 to 300. With 0, a little longer than the service may work on it: 130 s, or 195 s for a write.",
		apply: func(s *Settings, text string) error {
			seconds, err := strconv.ParseFloat(text, 64)
			if err != nil || math.IsNaN(seconds) {
				return fmt.Errorf("%q is not a number.", text)
			}
			if seconds != 0 {
				s.Timeout = time.Duration(min(max(seconds, 1), maxTimeoutSeconds) * float64(time.Second))
			}
			return nil
		},
	},
	{
		Name: "secretStore", Type: "string", Env: "AGENTSTACK_SECRET_STORE", Default: "auto",
		Choices: []string{"auto", "keyring", "editor", "file", "memory"},
		Doc:     "Where credentials are kept. auto takes the OS keyring, then the editor's secret storage, and otherwise asks.",
		apply:   func(s *Settings, text string) error { s.SecretStore = text; return nil },
	},
	{
		Name: "readOnly", Type: "boolean", Env: "AGENTSTACK_READ_ONLY", Default: "false", Guard: true,
		Doc:   "Refuse every write. In agentstack-sidecar's settings.json it also guards agents.",
		apply: func(s *Settings, text string) error { return parseFlag(text, &s.ReadOnly) },
	},
	{
		Name: "protectedProjects", Type: "ids", Env: "AGENTSTACK_PROTECTED_PROJECTS", Guard: true,
		Doc: "Projects in which every write asks first, saves too. In agentstack-sidecar's settings.json it also guards agents.",
		apply: func(s *Settings, text string) error {
			for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(`,;[]" `+"\t\r\n", r) }) {
				id, err := mcpclient.ParseProjectID(field)
				if err != nil {
					return err
				}
				s.Protected = append(s.Protected, id)
			}
			return nil
		},
	},
	{
		Name: "proxy", Type: "string",
		Doc:   "The proxy to use in place of HTTPS_PROXY and HTTP_PROXY. NO_PROXY holds, and loopback is never proxied.",
		apply: func(s *Settings, text string) error { s.Proxy = text; return nil },
	},
	{
		Name: "caFile", Type: "string", Env: "AGENTSTACK_CA_FILE",
		Doc:   "A PEM file of certificates to trust besides the system's. On Linux SSL_CERT_FILE works too.",
		apply: func(s *Settings, text string) error { s.CAFile = text; return nil },
	},
	{
		Name: "allowInsecureHttp", Type: "boolean", Env: "AGENTSTACK_ALLOW_INSECURE_HTTP", Default: "false",
		Doc:   "Allow plain http beyond loopback, which shows the key to the network.",
		apply: func(s *Settings, text string) error { return parseFlag(text, &s.AllowInsecureHTTP) },
	},
	{
		Name: "oauthClientId", Type: "string", Default: "vscode-plugin",
		Doc:   "The OAuth client id for signing in. The default is the vendor's public one; whether others are accepted is unknown.",
		apply: func(s *Settings, text string) error { s.OAuthClientID = text; return nil },
	},
	{
		Name: "demo", Type: "boolean", Default: "false",
		Doc:   "Use the built-in emulator, and touch no real credential or state.",
		apply: func(s *Settings, text string) error { return parseFlag(text, &s.Demo) },
	},
}

func settingNamed(name string) *Setting {
	if at := slices.IndexFunc(SettingTable, func(s Setting) bool { return s.Name == name }); at >= 0 {
		return &SettingTable[at]
	}
	return nil
}

// parseProfile allows only what every keyring and file system keeps apart.
func parseProfile(s *Settings, text string) error {
	const maxLength = 40
	name := strings.ToLower(text)
	if len(name) > maxLength || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return fmt.Errorf("a profile's name has up to %d of the letters a to z, digits, - and _.", maxLength)
	}
	if name != "default" {
		s.Profile = name
	}
	return nil
}

func parseFlag(text string, flag *bool) error {
	switch strings.ToLower(text) {
	case "true", "1", "yes", "on":
		*flag = true
	case "false", "0", "no", "off":
		*flag = false
	default:
		return fmt.Errorf("%q is neither true nor false.", text)
	}
	return nil
}

// Settings are the values in force.
type Settings struct {
	Endpoint
	Project   mcpclient.ProjectID
	ReadOnly  bool
	Protected []mcpclient.ProjectID

	// Values and Sources hold each setting as text, and where it came from.
	Values  Layer
	Sources map[string]Source
	// Problem is a value that could not be read. Nothing is sent until it is
	// mended, since a guess could reach the wrong project or drop a guard.
	Problem error
	// WriteProblem is a guard that may have been meant but cannot be read. It stops writes.
	WriteProblem error
	// Ignored are the names in the settings file that mean nothing to this release.
	Ignored []string
}

// Endpoint holds the settings whose change needs a new [Connection].
type Endpoint struct {
	BaseURL, APIKey, SecretStore, OAuthClientID string
	Profile, Proxy, CAFile                      string
	keyBaseURL                                  string // the one that stands beside the key in the settings file
	Timeout                                     time.Duration
	AllowInsecureHTTP, Demo                     bool
}

// keyName says where the key in the settings comes from.
func (s Settings) keyName() string {
	switch s.Sources["apiKey"] {
	case FromEnvironment:
		return "AGENTSTACK_API_KEY"
	case FromFile:
		return "settings.json"
	}
	return "the apiKey setting"
}
