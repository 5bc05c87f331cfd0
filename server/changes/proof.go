package changes

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// digestFacts are what dry runs have shown of how the service computes digests.
type digestFacts struct {
	absent, null string
	// areKnown is set if rawjson computes the same ones, so that a mismatch means another value.
	areKnown bool
	// err is set if the service could not be asked. Nothing is sent then, since nothing could be proved.
	err error
}

// echoStep previews storing value under a key that cannot exist. Its digest shows
// what the service makes of a parameter that holds value.
func echoStep(value jsontext.Value) mcpclient.Step {
	return mcpclient.Patch{Path: []string{"absent_" + rand.Text()}, DryRun: true, Value: value}.Step()
}

// digests asks the service once, and only when a digest has failed to match.
func (a *applier) digests(ctx context.Context) digestFacts {
	if a.facts == nil {
		sample := jsontext.Value(`{"b":[1,"x"],"a":true}`)
		results, err := a.probe(ctx, []mcpclient.Step{echoStep(jsontext.Value("null")), echoStep(sample)})
		ofNull, ofSample := mcpclient.ParsePatched(results[0].Value), mcpclient.ParsePatched(results[1].Value)
		a.facts = &digestFacts{ofNull.Before, ofNull.After, rawjson.HasDigest(sample, ofSample.After), outage(cmp.Or(err, results[0].Err, results[1].Err))}
	}
	return *a.facts
}

// outage returns the failure of an [echoStep], unless the service simply does not allow one, as for a key that may only edit records.
func outage(err error) error {
	if mcpclient.IsUnknownAction(err) || isRefusal(err, mcpclient.Forbidden, mcpclient.Invalid, mcpclient.NotFound, mcpclient.Service) {
		return nil
	}
	return err
}

// sharesDigest reports whether value is a text such as "5", whose digest is also that of the JSON it spells.
func sharesDigest(value jsontext.Value) bool {
	return value.Kind() == '"' && gjson.Valid(gjson.ParseBytes(value).Str)
}

// foresee returns, by digest, the values that first dry runs speak of if the base still holds.
// A large one takes a while to hash, and this can run while they are on their way.
func foresee(writes []*write) map[string]jsontext.Value {
	values := map[string]jsontext.Value{}
	for _, w := range matching(writes, func(w *write) bool { return w.base != nil && w.rounds == 0 }) {
		meant := WithMine(w.base, len(w.target), w.changes)
		values[rawjson.Digest(w.base)], values[rawjson.Digest(meant)] = w.base, meant
	}
	return values
}

// explains reports whether digest is that of value. It cannot tell null from absent.
func (a *applier) explains(ctx context.Context, value jsontext.Value, digest string) bool {
	if !isNothing(value) {
		return bytes.Equal(value, a.foreseen[digest]) || rawjson.HasDigest(value, digest)
	}
	return digest == "" || rawjson.HasDigest(jsontext.Value("null"), digest) || rawjson.HasDigest(jsontext.Value(`""`), digest) && value == nil ||
		digest == a.digests(ctx).absent || digest == a.digests(ctx).null
}

func errMisread(changes []*Change) error {
	return mcpclient.Errorf(mcpclient.Invalid, "A dry run shows that the service would not store %s as it is typed: it reads the path or the value in another way.", pathList(changes))
}

func mineOf(changes []*Change) (values []jsontext.Value) {
	for _, c := range changes {
		values = append(values, c.Mine)
	}
	return values
}

// refuseTokens stops changes, or the values that carry them, if they hold $project_id or $user_id, which the service fills in.
// Only a dry run that proves otherwise lets them through.
func refuseTokens(changes []*Change, values ...jsontext.Value) error {
	for _, value := range append(mineOf(changes), values...) {
		if token := tokenIn(value); token != "" {
			where := about(matching(changes, func(c *Change) bool { return tokenIn(c.Mine) == token }), "in %s")
			if where == "" {
				where = about(changes, "in a value that must be sent along with %s")
			}
			return mcpclient.Errorf(mcpclient.Invalid, "The service would replace %s %s with an id, and has no way to escape it.", token, where)
		}
	}
	return nil
}

func tokenIn(value jsontext.Value) string {
	if token := mcpclient.ContextToken(string(value)); token != "" || !bytes.Contains(value, []byte(`\u00`)) {
		return token
	}
	plain := value.Clone()
	_ = plain.Format() // which undoes needless escapes; a value that it refuses is searched as it is
	return mcpclient.ContextToken(string(plain))
}

// refuseReferences stops a value that holds {"from": "s1.result.x"}. The service replaces that
// with the thing named, which differs from batch to batch, so no dry run can vouch for it.
func refuseReferences(changes []*Change, values ...jsontext.Value) error {
	for _, value := range values {
		if reference := referenceIn(value); reference != "" {
			return mcpclient.Errorf(mcpclient.Invalid, "To save %s, %s would be sent. The service takes that for a reference to another step, and stores something else.", pathList(changes), reference)
		}
	}
	return nil
}

func referenceIn(value jsontext.Value) string {
	for key, text := range rawjson.Strings(value) {
		if string(key) != "from" {
			continue
		}
		if parts := strings.SplitN(strings.ReplaceAll(string(text), "[", "."), ".", 3); len(parts) > 1 && (parts[0] == "context" || parts[1] == "result") {
			return fmt.Sprintf(`{"from": %q}`, mcpclient.Line(string(text), 120))
		}
	}
	return ""
}

// CheckLiteral refuses the parameters of an action if the service would not take them as they are.
func CheckLiteral(params jsontext.Value) error {
	if token := tokenIn(params); token != "" {
		return mcpclient.Errorf(mcpclient.Invalid, "Nothing was sent: the service would replace %s with an id, and has no way to escape it.", token)
	} else if reference := referenceIn(params); reference != "" {
		return mcpclient.Errorf(mcpclient.Invalid, "Nothing was sent: the service would take %s for a reference to another step, and store something else.", reference)
	}
	return nil
}

// LooksMasked reports whether value holds a string that seems to stand in for
// another. The service's mask is not documented, so this only ever leads to a question.
func LooksMasked(value jsontext.Value) bool {
	const maxMaskLength = 64
	for _, text := range rawjson.Strings(value) {
		if len(text) > maxMaskLength || bytes.ContainsRune(text, ' ') {
			continue
		}
		if bytes.Contains(text, []byte("***")) || bytes.Contains(text, []byte("•••")) {
			return true
		}
		if word := bytes.Trim(text, "[]<>"); len(word) < len(text) && slices.Contains([]string{"redacted", "hidden", "masked"}, strings.ToLower(string(word))) {
			return true
		}
	}
	return false
}
