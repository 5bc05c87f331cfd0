package emulator

import "time"

// Options chooses how the service behaves. The zero value is the current
// service with the demo data and no delay.
type Options struct {
	// Classic is the older service: no get_data, patch_data, generation.* or
	// catalog; no anchor for writes; the project comes from a step's params; and
	// errors are always [ErrorHTTPString].
	Classic bool
	// ToolsOnly answers POST /mcp with 404, leaving the /mcp/tools routes.
	ToolsOnly bool

	// Payload is where a step's payload sits.
	Payload PayloadHome
	// Errors is how a step's failure is written.
	Errors ErrorForm
	// OmitHalted leaves out the steps after a stopOnError halt, which are
	// otherwise marked "skipped".
	OmitHalted bool
	// RefuseWithOK gives a refused batch (no anchor, too many steps) HTTP 200
	// in place of 400.
	RefuseWithOK bool
	// UnauthorizedInSteps reports a bad key in each step in place of HTTP 401.
	UnauthorizedInSteps bool

	// CountIsTotal makes a page's count that of the whole list, not of the page.
	CountIsTotal bool
	// HasMore adds has_more to each page.
	HasMore bool
	// PaginationTotal puts {page, limit, total} under "pagination", in place of a page's count.
	PaginationTotal bool
	// PageCap is the most rows in a page, whatever the limit. The default is 1000.
	PageCap int
	// IgnoreLimit returns every row from the offset on, up to an explicit PageCap.
	IgnoreLimit bool
	// IgnoreOffset starts every page at the first row.
	IgnoreOffset bool
	// WrapInData puts the users, the stats and the profile under a lone "data" key.
	WrapInData bool
	// RESTNames uses the REST routes' names: "members" and "total" for users,
	// "items" for assets, "total_users" in stats, and a wrapper around one
	// asset ("asset"), rule ("logic"), task ("task") or profile ("profile").
	RESTNames bool
	// AlternateIDs names the id of a listed project "project_id", of a user
	// "id" and of a task "task_id", in place of "id", "user_id" and "id".
	AlternateIDs bool
	// TitledCards gives summary rows of assets and rules "uuid" and "title" in
	// place of "id" and "name".
	TitledCards bool

	// UpdateClearsUnsent makes an update of a rule, an asset or a task set the
	// fields that it does not send to null, but for the name.
	UpdateClearsUnsent bool
	// RuleLag is how many reads of rules, after each write of one, still show the old ones.
	RuleLag int
	// RESTRules shows a rule's enabled and priority under "config". An update
	// still takes them at the top level, and ignores config.
	RESTRules bool
	// FlatTaskUpdate makes update_task take its fields beside task_id, not in task_data.
	FlatTaskUpdate bool
	// ResumeIgnored makes update_task succeed and leave a paused task paused.
	ResumeIgnored bool

	// UpdateReplacesData makes update_project replace the whole of data. By
	// default it merges the top-level keys, and so cannot delete one.
	UpdateReplacesData bool
	// MissingIsError makes get_data fail on a missing path, with not_found. By
	// default the value is null. Either way its digest is that of null.
	MissingIsError bool
	// DataBudget is the window: the most characters that get_data returns at once.
	// The default is 48,000.
	DataBudget int
	// FullDataBudget is the window under detail "full". By default it is no wider.
	FullDataBudget int
	// Outline is where the outline of a large object sits.
	Outline OutlinePlace
	// PagesWithoutValues makes pages of keys and items describe their values, as an outline does.
	PagesWithoutValues bool
	// Ops is what patch_data does with its list of operations.
	Ops OpsSupport
	// Digests is how a value's digest is made.
	Digests DigestForm
	// Rewrite stands for a rule of the service that no client knows.
	Rewrite Rewrite
	// HiddenPaths are left out of every read of project data, and MaskedPaths
	// read as [Mask]. They are dotted, and "*" stands for any key or array item.
	// Digests are of the true values.
	HiddenPaths, MaskedPaths []string
	// AutoGeneration diverts writes of data, rules and assets into a sandbox that
	// reads do not show, unless the account's role is among DirectProdRoles.
	AutoGeneration bool
	// DirectProdRoles still write production. Nil means "owner", which the
	// account is; an empty list diverts everyone.
	DirectProdRoles []string
	// SilentDiversion leaves env_uuid out of the reply to a diverted write.
	SilentDiversion bool
	// SilentFeed leaves the change feed open and says nothing on it. Otherwise it announces
	// every write in a project, though the vendor documents that only for projects.update_project.
	SilentFeed bool
	// LeakProtected adds a "protected" section, holding [ProtectedSecret], to
	// project records.
	LeakProtected bool

	// RequestLatency delays each request, and StepLatency each step in turn.
	RequestLatency, StepLatency time.Duration

	// Projects is how many projects the account has. The default is 3.
	Projects int
	// Users is how many users Harbor has. The default is 250; any number is free.
	Users int
	// DataMB adds about that many million bytes to Harbor's data, as records
	// of some 200 bytes at records.shard_N.item_N, 1000 to a shard.
	DataMB int
	// CatalogActions pads the catalog to that many rows, of about 2 KB each.
	// The added actions run, and echo their params.
	CatalogActions int

	// OAuth shapes the device flow.
	OAuth OAuthOptions
	// LogLimit is how many requests the log keeps. The default is 2000, and a
	// negative number keeps none.
	LogLimit int
	// Now replaces the clock, for timestamps and for the expiry of tokens.
	Now func() time.Time `json:"-"`
}

// OutlinePlace is a place for an outline in the reply of get_data.
type OutlinePlace string

// The places where an outline may be.
const (
	OutlineInValue     OutlinePlace = ""         // value, beside truncated: true
	OutlineBesideValue OutlinePlace = "outline"  // outline, with no value
	OutlineUnmarked    OutlinePlace = "unmarked" // value, with no other sign
)

// OpsSupport is a way to treat the ops of patch_data.
type OpsSupport string

// The ways in which ops may be treated. Only the first has them in the schema.
const (
	OpsApplied OpsSupport = ""
	OpsRefused OpsSupport = "refused" // validation_error
	OpsIgnored OpsSupport = "ignored" // the write goes on without them, and a missing value is null
)

// DigestForm is a way to turn a value into the bytes that are hashed.
type DigestForm string

// The forms that a digest may have.
const (
	DigestBare      DigestForm = ""          // a string's own bytes; other values as Python's sorted JSON
	DigestQuoted    DigestForm = "quoted"    // strings as JSON too
	DigestUnescaped DigestForm = "unescaped" // as DigestBare, with non-ASCII left as it is
	DigestUnknown   DigestForm = "unknown"   // a form that no client can predict
)

// Rewrite replaces text in every string of a step's params, paths included,
// in dry runs and commits alike. Members' names are left alone.
type Rewrite struct{ From, To string }

// PayloadHome is a place for a step's payload.
type PayloadHome string

// The places where the service is known to put a payload.
const (
	PayloadResult     PayloadHome = ""                       // result
	PayloadResultData PayloadHome = "result.data"            // result: {success, data}
	PayloadData       PayloadHome = "data"                   // data
	PayloadCapability PayloadHome = "capability_result.data" // capability_result: {ok, data, error}
)

// ErrorForm is a way to write a step's failure.
type ErrorForm string

// The ways in which the service is known to write a failure.
const (
	ErrorString     ErrorForm = ""        // error: "…", error_code: "…"
	ErrorObject     ErrorForm = "object"  // error: {code, message, retryable}
	ErrorHTTPString ErrorForm = "http"    // error: "HTTP 403: …", with no code
	ErrorInPayload  ErrorForm = "payload" // status "success", and a failed envelope as the payload
)

// OAuthOptions shapes the device flow. The zero value grants a long-lived token
// with no refresh token, once the code is approved.
type OAuthOptions struct {
	// AutoApprove approves each code as it is issued.
	AutoApprove bool
	// Interval is the advertised polling interval, in whole seconds. The default is 1 s.
	Interval time.Duration
	// MinPollGap answers 429 to a poll that follows the last accepted one sooner.
	MinPollGap time.Duration
	// CodeLifetime is how long a device code lasts. The default is 10 minutes.
	CodeLifetime time.Duration
	// TokenLifetime is how long an access token lasts. The default is 90 days.
	TokenLifetime time.Duration
	// RefreshTokens issues a refresh token with the grant.
	RefreshTokens bool
	// Rotate makes each refresh token good for one use. A second use revokes
	// every token of that sign-in.
	Rotate bool
}
