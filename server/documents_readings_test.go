package server_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/server/editortest"
)

// Much about the real service is undocumented. These tests put the emulator
// behind a filter that rewrites its JSON into the other plausible readings.

type rewrite = func(string) string

func unchanged(text string) string { return text }

func replacing(pattern, replacement string) rewrite {
	return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, replacement) }
}

func openThrough(t *testing.T, form emulator.Options, data string, request, reply rewrite) (*editortest.Editor, *emulator.Server, editortest.Document) {
	t.Helper()
	service := emulator.New(form)
	service.SetData(emulator.Harbor, "", data)
	filter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(request(string(body))))
		answer := httptest.NewRecorder()
		service.ServeHTTP(answer, r)
		w.WriteHeader(answer.Code)
		_, _ = io.WriteString(w, reply(answer.Body.String()))
	}))
	t.Cleanup(filter.Close)
	editor := editortest.Start(t, newMachine(t).daemon, signedIn(filter.URL+"/mcp"))
	return editor, service, editor.ReadDocument(harborURI("data"))
}

// opaque turns digests into ones that the client cannot compute, and back.
func opaque(text string) string {
	return regexp.MustCompile(`[0-9a-f]{64}`).ReplaceAllStringFunc(text, func(digest string) string {
		reversed := []byte(digest)
		slices.Reverse(reversed)
		return string(reversed)
	})
}

func TestEachReadingOfDigestsAndMissingPaths(t *testing.T) {
	ofNull := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte("null")))
	for name, filter := range map[string][2]rewrite{
		"opaque digests":              {opaque, opaque},
		"no digest of a missing path": {unchanged, replacing(ofNull, "null")},
		"a word for a missing path":   {replacing(`"absent"`, ofNull), replacing(ofNull, `"absent"`)},
		"no value for a missing path": {unchanged, replacing(`,"value":null`, "")},
		"no digests at all":           {unchanged, replacing(`"[0-9a-f]{64}"`, "null")},
	} {
		t.Run(name, func(t *testing.T) {
			editor, service, document := openThrough(t, emulator.Options{}, `{"d":{"a":1,"b":1,"gone":1,"nil":null}}`, filter[0], filter[1])
			service.SetData(emulator.Harbor, "d.b", "2")
			document, _ = editor.WriteDocument(document, `{"d":{"a":2,"b":1,"nil":1,"new":[1]}}`)
			wantData(t, service, `{"d":{"a":2,"b":2,"nil":1,"new":[1]}}`)
			wantEqual(t, "paths", editor.WriteDocumentErr(document, retyped(t, document.Text, `"b":1`, `"b":3`)).Data.Paths, []string{"d.b"})
		})
	}
}

func TestWithOpaqueDigestsAnArrayIsWrittenOnlyAfterAsking(t *testing.T) {
	editor, service, document := openThrough(t, emulator.Options{}, `{"a":[1]}`, opaque, opaque)
	editor.Answer(editortest.Confirm())
	editor.WriteDocument(document, `{"a":[1,2]}`)
	wantText(t, editor.Questions()[0], "may be hiding")
	wantData(t, service, `{"a":[1,2]}`)
}

func TestAnUnmarkedPreviewIsNotSavedOverItsText(t *testing.T) {
	start := strings.Repeat("Once upon a time. ", 10)
	editor, service, document := openThrough(t, emulator.Options{}, `{"story":"`+start+`The end."}`, unchanged, replacing(`The end\.`, "…"))
	editor.Answer(editortest.Dismiss())
	wantFailure(t, editor.WriteDocumentErr(document, retyped(t, document.Text, "Once", "Twice")), "confirmationRequired")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestAWriteThatIsStoredOtherwiseIsReported(t *testing.T) {
	merging := replacing(`"write_mode":"replace"`, `"write_mode":"merge"`)
	editor, _, document := openThrough(t, emulator.Options{}, `{"a":{"x.y":1,"z":1}}`, merging, unchanged)
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":{"z":1}}`), "invalid", "would not store", "Nothing was saved")

	onlyPreviewing := replacing(`"expected_sha256"`, `"dry_run":true,"expected_sha256"`)
	editor, _, document = openThrough(t, emulator.Options{}, `{"a":1}`, onlyPreviewing, unchanged)
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":2}`), "service", "a did not take")
}

func TestARuleThatWentIntoASandboxSaysSo(t *testing.T) {
	editor, _, _ := openThrough(t, emulator.Options{AutoGeneration: true}, `{}`, replacing(`(assets\.update.*)Storm Jib`, `${1}Storm Sail`), unchanged)
	asset := editor.ReadDocument(harborURI("assets/asset_storm_sail"))
	_, result := editor.WriteDocument(asset, retyped(t, asset.Text, "Storm Sail", "Storm Jib"))
	wantText(t, result.Message, "sandbox")
}

func TestARaceForANewKeyWithNoDigestIsReported(t *testing.T) {
	editor, service, document := openThrough(t, emulator.Options{}, `{}`, unchanged, replacing(fmt.Sprintf(`"%x"`, sha256.Sum256([]byte("null"))), "null"))
	interject(service, commitOf("a"), func() { service.SetData(emulator.Harbor, "a", "9") })
	_, result := editor.WriteDocument(document, `{"a":1}`)
	wantText(t, result.Message, "Someone else added a")
}

func TestAMuchShorterTextIsSavedAfterAsking(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"text":"`+strings.Repeat("long ", 100)+`"}`)
	editor.Answer(editortest.Confirm())
	editor.WriteDocument(document, `{"text":""}`)
	wantText(t, editor.Questions()[0], "much shorter")
	wantData(t, service, `{"text":""}`)
}

func TestAFractionThatTheServiceRoundsIsStillTheUsersOwn(t *testing.T) {
	rounding := replacing(`3\.14159265358979323846`, "3.141592653589793")
	for _, form := range []emulator.Options{{}, {Classic: true}} {
		editor, service, document := openThrough(t, form, `{"a":1,"b":[1]}`, rounding, unchanged)
		document, _ = editor.WriteDocument(document, `{"a":3.14159265358979323846,"b":[3.14159265358979323846]}`)
		editor.WriteDocument(document, `{"a":2,"b":[2]}`)
		editor.Run("undoSave", yes)
		editor.Run("undoSave", yes)
		wantData(t, service, `{"a":1,"b":[1]}`)
	}
}

// A read may lag, a sandbox may hold the change, or a mask may be of a form that nobody expects.
func TestAValueThatTheDigestBeliesIsNeverReplacedUnasked(t *testing.T) {
	for mine, kind := range map[string]string{`{"a":"mine"}`: "confirmationRequired", `{}`: "confirmationRequired", `{"a":"shown"}`: "conflict"} {
		editor, service, document := openThrough(t, emulator.Options{}, `{"a":"base"}`, unchanged, replacing(`"theirs"`, `"shown"`))
		service.SetData(emulator.Harbor, "a", `"theirs"`)
		if kind != "conflict" {
			document = editor.ReadDocument(document.URI)
			editor.Answer(editortest.Dismiss())
		}
		wantFailure(t, editor.WriteDocumentErr(document, mine), kind)
		wantData(t, service, `{"a":"theirs"}`)
	}
}

func TestAValueThatTheServiceRespellsCanBeUndone(t *testing.T) {
	editor, service, data := openThrough(t, emulator.Options{}, `{"a":1}`, replacing(`(assets\.update.*)"4\.5"`, `$1"4.50"`), unchanged)
	editor.WriteDocument(data, `{"a":2}`)
	asset := editor.ReadDocument(harborURI("assets/asset_storm_sail"))
	price := gjson.Get(asset.Text, "price_usdt").Raw
	wantFailure(t, editor.WriteDocumentErr(asset, retyped(t, asset.Text, price, `"4.5"`)), "service", "Saved as something else, which a reload shows: price_usdt.")
	wantText(t, editor.Run("undoSave", yes).Message, "price_usdt")
	wantText(t, editor.ReadDocument(asset.URI).Text, price)
	wantData(t, service, `{"a":2}`)
}
