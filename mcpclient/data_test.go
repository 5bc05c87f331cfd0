package mcpclient_test

import (
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient"
)

func TestParseDataKnowsAWholeValue(t *testing.T) {
	for payload, want := range map[string]string{
		`{"value":{"truncated":true,"has_more":true},"path":"a"}`:                     `{"truncated":true,"has_more":true}`,
		`{"value":{"shape":{"mode":"outline"}},"path":"a"}`:                           `{"shape":{"mode":"outline"}}`,
		`{"value":1.10,"truncated":false,"shape":{"mode":"full"},"next_offset":null}`: `1.10`,
		`{"value":{"_outline":1,"_truncated":true},"path":"a"}`:                       `{"_outline":1,"_truncated":true}`,
		`{"value":null,"path":"a"}`:                                                   `null`,
		`{"data":[1],"path":"a"}`:                                                     `[1]`,
		`{"path":"a","project_id":1}`:                                                 ``,
		`{"value":null,"exists":false}`:                                               ``,
	} {
		if data, err := mcpclient.ParseData([]byte(payload)); err != nil || data.CutShort || data.Value != want {
			t.Errorf("%s: got %+v, %v", payload, data, err)
		}
	}
	if _, err := mcpclient.ParseData([]byte(`{"unexpected":1}`)); err == nil {
		t.Error("an answer with no value was taken for one")
	}
}

func TestParseDataKnowsAReadThatWasCutShort(t *testing.T) {
	for payload, keys := range map[string]string{
		`{"value":{"a":{"type":"object"},"b":{}},"shape":{"mode":"outline"}}`: "a b",
		`{"value":null,"shape":{"mode":"outline","keys":["a","b"]}}`:          "a b",
		`{"path":"","truncated":true,"keys":[{"key":"a"},{"name":"b"}]}`:      "a b",
		`{"path":"","outline":{"a":"object","b":"array"}}`:                    "a b",
		`{"value":["a","b"],"shape":{"mode":"keys"}}`:                         "a b",
		`{"value":{"t":"object","keys":{"a":{},"b":{}}},"truncated":true}`:    "a b",
		`{"outline":{"t":"object","keys":{"a":{},"b":{}},"more":false}}`:      "a b",
		`{"value":{"a":1},"has_more":true}`:                                   "a",
		`{"value":["a","b"],"shape":{"mode":"items","next_offset":2}}`:        "",
		`{"value":"The start","window":{"offset":0,"chars":9}}`:               "",
		`{"value":{"a":"The start…"},"truncated_paths":["a"]}`:                "a",
		`{"path":"a","items":[1,2]}`:                                          "",
	} {
		if data, err := mcpclient.ParseData([]byte(payload)); err != nil || !data.CutShort || strings.Join(data.Keys, " ") != keys {
			t.Errorf("%s: got %+v, %v", payload, data, err)
		}
	}
}
