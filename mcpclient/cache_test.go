package mcpclient_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/resource"
)

var tasksQuery = mcpclient.Tasks.Pager(harbor).Next()

func TestIdenticalReadsAreMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, service := inProcess(t, emulator.Options{RequestLatency: 5 * time.Second})
		var readers sync.WaitGroup
		for range 20 {
			readers.Go(func() {
				if answer := client.Cache().Get(t.Context(), tasksQuery); answer.Value == nil {
					t.Error(answer.Err)
				}
			})
		}
		readers.Wait()
		if service.RequestCount() != 1 {
			t.Errorf("took %d requests", service.RequestCount())
		}
	})
}

func TestOldAnswerIsServedAtOnceAndAnnouncedOnlyIfItChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, service := inProcess(t, emulator.Options{RequestLatency: time.Second})
		service.SetRows(harbor, emulator.Tasks, `{"id":"t","name":"Nightly"}`)
		cache := client.Cache()
		cache.Get(t.Context(), tasksQuery)
		synctest.Wait()
		var changes atomic.Int32
		cache.OnChange(func([]mcpclient.Query) { changes.Add(1) })
		askAfter := func(pause time.Duration, requests int, announced int32) {
			t.Helper()
			time.Sleep(pause)
			asked := time.Now()
			if answer := cache.Get(t.Context(), tasksQuery); !strings.Contains(string(answer.Value), "Nightly") || time.Since(asked) > 0 {
				t.Errorf("after %s: %s", time.Since(asked), answer.Value)
			}
			time.Sleep(2 * time.Second)
			if service.RequestCount() != requests || changes.Load() != announced {
				t.Errorf("%d requests and %d changes, want %d and %d", service.RequestCount(), changes.Load(), requests, announced)
			}
		}
		askAfter(10*time.Second, 1, 0)
		askAfter(24*time.Hour, 2, 0)
		service.SetRows(harbor, emulator.Tasks)
		askAfter(time.Minute, 3, 1)
	})
}

func TestReadInFlightDoesNotOutliveAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, service := inProcess(t, emulator.Options{})
		release := make(chan struct{})
		service.BeforeStep(func(step emulator.Step) {
			if step.Action == resource.Wallet.Get {
				<-release // the tasks have been read by now
			}
		})
		client.Cache().Load(tasksQuery, mcpclient.Query{Project: harbor, Action: resource.Wallet.Get})
		synctest.Wait()
		if _, err := client.Call(t.Context(), harbor, resource.Tasks.Create, mcpclient.Params{"name": "Digest", "task_type": "recurring", "cron": "0 9 * * *"}); err != nil {
			t.Fatal(err)
		}
		close(release)
		synctest.Wait()
		if answer := client.Cache().Get(t.Context(), tasksQuery); !strings.Contains(string(answer.Value), "Digest") {
			t.Errorf("the list is from before the write: %s", answer.Value)
		}
	})
}

func TestCacheIsBoundedButSparesWhatIsInUse(t *testing.T) {
	for name, c := range map[string]struct {
		entries, bytes int
		pause          time.Duration
		holdsFirst     bool
	}{
		"by count": {4200, 1, 0, false},
		"by size":  {3, 12 << 20, time.Minute, false},
		"in use":   {3, 12 << 20, time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				client := answering(t, 200, `{"steps":[{"id":"s1","result":"`+strings.Repeat("x", c.bytes)+`"}]}`)
				query := func(i int) mcpclient.Query { return mcpclient.DataQuery(harbor, []string{fmt.Sprint(i)}) }
				for i := range c.entries {
					client.Cache().Get(t.Context(), query(i))
					time.Sleep(c.pause)
				}
				_, hasFirst := client.Cache().Peek(query(0))
				_, hasLast := client.Cache().Peek(query(c.entries - 1))
				if hasFirst != c.holdsFirst || !hasLast {
					t.Errorf("holds the first: %t, the last: %t", hasFirst, hasLast)
				}
			})
		})
	}
}
