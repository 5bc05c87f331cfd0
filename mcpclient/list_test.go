package mcpclient_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/resource"
)

// Whatever the service makes of limit, offset and count, every row arrives once
// and in order, or the list says that it was cut short.
func TestNoListIsCutShortInSilence(t *testing.T) {
	for _, users := range []int{1, 19, 20, 21, 99, 100, 101, 200, 1234} {
		for _, pageCap := range []int{7, 20, 100, 2000} {
			for switches := range 16 {
				form := emulator.Options{
					Users: users, PageCap: pageCap, CountIsTotal: switches&1 != 0, HasMore: switches&2 != 0,
					IgnoreLimit: switches&4 != 0, IgnoreOffset: switches&8 != 0,
				}
				hidesRows := form.IgnoreOffset && users > pageCap
				if tellsMore := form.CountIsTotal || form.HasMore; !tellsMore && (hidesRows || pageCap < 20) {
					continue // nothing on the wire tells this from a shorter list
				}
				client, _ := inProcess(t, form)
				rows, err := client.All(t.Context(), *resource.Users.List, harbor)
				name := fmt.Sprintf("%d users, cap %d, switches %04b", users, pageCap, switches)
				if (err != nil) != hidesRows || (!hidesRows && len(rows) != users) {
					t.Fatalf("%s: got %d rows, %v", name, len(rows), err)
				}
				for i, row := range rows {
					if row.ID != strconv.Itoa(emulator.UserID+i) {
						t.Fatalf("%s: row %d is %s", name, i, row.ID)
					}
				}
			}
		}
	}
}

func TestTenThousandRowsTakeFourRequests(t *testing.T) {
	for _, countIsTotal := range []bool{false, true} {
		client, service := inProcess(t, emulator.Options{Users: 10_000, PageCap: 100, CountIsTotal: countIsTotal})
		rows, err := client.All(t.Context(), *resource.Users.List, harbor)
		if len(rows) != 10_000 || service.RequestCount() > 4 {
			t.Errorf("got %d rows in %d requests: %v", len(rows), service.RequestCount(), err)
		}
	}
}

func TestPagesInOddForms(t *testing.T) {
	// A default of 50 rows, and an offset that is ignored.
	firstRows := func(params gjson.Result) string {
		rows := make([]string, min(max(params.Get("limit").Int(), 50), 130))
		for i := range rows {
			rows[i] = fmt.Sprintf(`{"id":%d}`, i)
		}
		return `{"total":130,"tasks":[` + strings.Join(rows, ",") + `]}`
	}
	oneRow := func(members string) func(gjson.Result) string {
		return func(params gjson.Result) string {
			offset := params.Get("offset").Int()
			return fmt.Sprintf(`{"tasks":[{"id":%d}],%s}`, offset, strings.ReplaceAll(members, "MORE", fmt.Sprint(offset < 2)))
		}
	}
	always := func(page string) func(gjson.Result) string { return func(gjson.Result) string { return page } }
	for name, c := range map[string]struct {
		page func(params gjson.Result) string
		rows int
	}{
		"total as a string":     {oneRow(`"total":"3"`), 3},
		"count as a string":     {oneRow(`"count":"3"`), 3},
		"has_more as a string":  {oneRow(`"has_more":"MORE"`), 3},
		"pages that overlap":    {firstRows, 130},
		"null for no rows":      {always(`{"tasks":null}`), 0},
		"two rows with one id":  {always(`{"tasks":[{"id":"a","n":1},{"id":"a","n":2}]}`), 2},
		"one row that is twice": {always(`{"tasks":[{"id":"a"},{"id":"a"}]}`), 1},
	} {
		client := scripted(t, func(_ string, body gjson.Result) (int, string) {
			return 200, eachStep(body, func(step gjson.Result) string { return `"result":` + c.page(step.Get("params")) })
		})
		if rows, err := client.Tasks(t.Context(), harbor); len(rows) != c.rows || err != nil {
			t.Errorf("%s: got %d rows, want %d: %v", name, len(rows), c.rows, err)
		}
	}
}

func TestListKnownToBeOverTheLimitIsRefusedAtOnce(t *testing.T) {
	client, service := inProcess(t, emulator.Options{Users: mcpclient.MaxRows + 1, CountIsTotal: true})
	_, err := client.All(t.Context(), *resource.Users.List, harbor)
	wantError(t, err, mcpclient.Invalid, "The list is over the limit of 1000000 rows.")
	if service.RequestCount() != 1 {
		t.Errorf("took %d requests", service.RequestCount())
	}
}
