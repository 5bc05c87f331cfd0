package mcpclient_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/resource"
)

func TestWaitsBetweenTriesOfARead(t *testing.T) {
	for _, c := range []struct {
		status      int
		body, tries string
	}{
		{429, ``, "[0s 1s 3s 8s]"},
		{200, `{"steps":[{"error":"dna_overloaded"}]}`, "[0s 150ms 450ms]"},
		{200, `{"steps":[{"error":{"code":"admission_shed"}}]}`, "[0s 150ms 450ms]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var tries []time.Duration
			started := time.Now()
			_, _ = scripted(t, func(string, gjson.Result) (int, string) {
				tries = append(tries, time.Since(started))
				return c.status, c.body
			}).Call(t.Context(), harbor, resource.Wallet.Get, nil)
			if fmt.Sprint(tries) != c.tries {
				t.Errorf("%d %s was tried at %v", c.status, c.body, tries)
			}
		})
	}
}

func TestACallOutlastsTheServicesBudget(t *testing.T) {
	for _, c := range []struct {
		budget, action string
		want           time.Duration
	}{
		{``, resource.Wallet.Get, 130 * time.Second},
		{`{"timeout_ms":60000}`, resource.ActionExecuteTask, 195 * time.Second},
		{`{"sync_lane_ms":200000}`, resource.Wallet.Get, 210 * time.Second},
		{`{"single_heavy_timeout_ms":300000}`, resource.ActionExecuteTask, 315 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, service := inProcess(t, emulator.Options{})
			client.SetBudget(mcpclient.ParseBudget(gjson.Parse(c.budget)))
			service.QueueFault(emulator.Fault{Kind: emulator.FaultStall}, 1, nil)
			started := time.Now()
			if _, err := client.Call(t.Context(), harbor, c.action, nil); err == nil || time.Since(started) != c.want {
				t.Errorf("%s under %s ended after %s: %v", c.action, c.budget, time.Since(started), err)
			}
		})
	}
}
