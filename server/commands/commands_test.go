package commands

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
)

func TestEveryCommandIsDescribed(t *testing.T) {
	for i, command := range All() {
		if command.Title == "" || command.Doc == "" || Named(command.Name) != &All()[i] {
			t.Errorf("%s lacks a title or a description, or has the name of another", command.Name)
		}
		var names []string
		for _, param := range slices.Concat(command.Info().Params, CommonParams()) {
			if !slices.Contains([]string{"string", "id", "boolean", "json"}, param.Type) || param.Description == "" || slices.Contains(names, param.Name) {
				t.Errorf("%s has the argument %+v", command.Name, param)
			}
			names = append(names, param.Name)
		}
	}
}

func TestAFlagIsTrueFalseOrLeftOut(t *testing.T) {
	for given, want := range map[string]string{
		`true`: "true", `"true"`: "true", `"false"`: "false", `null`: "left out",
		`"null"`: "refused", `""`: "refused", `" "`: "refused", `"no"`: "refused", `0`: "refused",
	} {
		got := "refused"
		if args, err := Named("toggleRule").decode(Arguments{"enabled": jsontext.Value(given)}); err == nil {
			got = cmp.Or(args["enabled"], "left out")
		}
		if got != want {
			t.Errorf("%s is %s, want %s", given, got, want)
		}
	}
}

func TestWordsAreNamedOnce(t *testing.T) {
	if arguments, err := FromWords([]string{"name=a=b"}); err != nil || string(arguments["name"]) != `"a=b"` {
		t.Errorf("got %s, %v", arguments, err)
	}
	for _, words := range [][]string{{"name=a", "name=b"}, {"ask_secret"}, {"name=\xff"}} {
		if _, err := FromWords(words); err == nil || strings.Contains(err.Error(), "ask_secret") {
			t.Errorf("%q gives %v", words, err)
		}
	}
}

func TestWhatIsLeftOfAPayment(t *testing.T) {
	for fields, want := range map[string]string{
		`"amount": 12.50`:                                  "12.50",
		`"amount": "0.3", "refunded_amount": 0.10`:         "0.20",
		`"amount": 9007199254740993, "refunded_amount": 1`: "9007199254740992",
		`"amount": 5, "refunded_amount": 5.00`:             "nothing left",
		`"amount": -5`:                                     "plain amount",
		`"amount": 5, "status": "Pending"`:                 "only a completed one",
		`"amount": 5, "wallet_credit": "pending"`:          "has not reached the wallet",
	} {
		_, left, err := refundable(mcpclient.Record{JSON: `{"currency": "USD", ` + fields + "}"}, "it")
		if err == nil && left.text != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s leaves %s, want %s: %v", fields, left.text, want, err)
		}
	}
}

func TestAnAmountIsAPlainDecimal(t *testing.T) {
	for _, text := range []string{"4,50", "1,200.50", "1e3", "-1", "+1", ".5", "5.", "1/2", "0x10", "$5", "４", strings.Repeat("9", 41)} {
		if a, err := parseAmount(text); err == nil {
			t.Errorf("%s is taken as %s", text, a.text)
		}
	}
	if a, err := parseAmount("010.50"); err != nil || a.text != "10.50" {
		t.Errorf("got %s, %v", a.text, err)
	}
}
