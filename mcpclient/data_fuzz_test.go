package mcpclient_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
)

// Whatever pages the service sends, reading ends, with valid JSON or with a reason.
func FuzzPages(f *testing.F) {
	const outline = `{"truncated":true,"value":{"t":"object","keys":{"a":{"t":"array","chars":99}},"more":true,"next_key":"a"}}`
	f.Add(outline, `{"truncated":true,"value":{"a":{"t":"array"}},"shape":{"mode":"keys","total":1,"more":false,"omitted":["a"]}}`, `{"value":[1]}`)
	f.Add(outline, outline, `{"value":null}`)
	f.Add(`{"truncated":true,"value":[1,2],"shape":{"mode":"items","total":4,"offset":0,"more":true}}`, `{"value":[3,4]}`, `{"items":[1],"has_more":true}`)
	f.Add(`{"truncated":true,"value":"ab","shape":{"mode":"text","total":3,"offset":0,"next_offset":2}}`, `{"truncated":true,"value":"c","offset":2,"next_offset":1}`, `{"value":5}`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		first, err := mcpclient.ParseData([]byte(a))
		if err != nil || !gjson.Valid(a) || !gjson.Valid(b) || !gjson.Valid(c) {
			return
		}
		var steps atomic.Int32
		client := newClient(t, mcpclient.Options{BaseURL: emulator.TransportURL, Transport: handlerTransport(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			var results []string
			for _, step := range gjson.GetBytes(body, "steps").Array() {
				page := a
				if params := step.Get("params"); params.Get("path").Str != "x" || params.Get("key_after").Exists() || params.Get("offset").Int()+params.Get("item_offset").Int() > 2 {
					page = c
				} else if params.Get("[key_limit,offset,item_offset]|#").Int() > 0 {
					page = b
				}
				steps.Add(1)
				results = append(results, fmt.Sprintf(`{"id":%s,"status":"success","result":%s}`, step.Get("id").Raw, page))
			}
			_, _ = io.WriteString(w, `{"success":true,"steps":[`+strings.Join(results, ",")+`]}`)
		})})
		got, err := client.CompleteData(t.Context(), harbor, []string{"x"}, first)
		switch {
		case steps.Load() > 5000:
			t.Errorf("it took %d steps", steps.Load())
		case err != nil || !first.CutShort:
		case got.CutShort && got.Reason == "", !got.CutShort && !gjson.Valid(got.Value):
			t.Errorf("got %+v", got)
		}
	})
}
