package mcpclient_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/mcpclient/resource"
)

// Whatever the service makes of limit, offset and count, every row arrives once
// and in order, or the list says that it was cut short.
func TestNoListIsCutShortInSilence(t *testing.T) {
	for _, users := range []int{1, 10, 19, 20, 21, 99, 100, 101, 200, 1234} {
		for _, pageCap := range []int{7, 10, 100, 2000} {
			for switches := range 16 {
				form := emulator.Options{
					Users: users, PageCap: pageCap, CountIsTotal: switches&1 != 0, HasMore: switches&2 != 0,
					IgnoreLimit: switches&4 != 0, IgnoreOffset: switches&8 != 0,
				}
				hidesRows := form.IgnoreOffset && users > pageCap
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
		"total as a string":   {oneRow(`"total":"3"`), 3},
		"total in pagination": {oneRow(`"pagination":{"total":3}`), 3},
		"total_members":       {oneRow(`"total_members":3`), 3},
		"total of the page": {func(params gjson.Result) string {
			if offset := params.Get("offset").Int(); offset < 3 {
				return fmt.Sprintf(`{"tasks":[{"id":%d}],"total":1}`, offset)
			}
			return `{"tasks":[],"total":0}`
		}, 3},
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

func TestListOverTheLimitIsRefusedAtOnce(t *testing.T) {
	for countIsTotal, requests := range map[bool]int{true: 1, false: 2} {
		client, service := inProcess(t, emulator.Options{Users: mcpclient.MaxRows + 1, CountIsTotal: countIsTotal})
		_, err := client.All(t.Context(), *resource.Users.List, harbor)
		wantError(t, err, mcpclient.Invalid, "The list is over the limit of 1000000 rows.")
		if service.RequestCount() != requests {
			t.Errorf("took %d requests", service.RequestCount())
		}
	}
}

func TestAListOfOnePageTakesOneRequest(t *testing.T) {
	for _, users := range []int{1, 20, 50, 99, 100} {
		client, service := inProcess(t, emulator.Options{Users: users})
		if rows, err := client.All(t.Context(), *resource.Users.List, harbor); len(rows) != users || err != nil || service.RequestCount() != 1 {
			t.Errorf("got %d of %d rows in %d requests: %v", len(rows), users, service.RequestCount(), err)
		}
	}
}

func TestAPageThatOnlyRepeatsIsIncomplete(t *testing.T) {
	for _, pageCap := range []int{2, 7, 10} {
		client, _ := inProcess(t, emulator.Options{PageCap: pageCap, IgnoreOffset: true})
		_, err := client.All(t.Context(), *resource.Transactions.List, harbor)
		wantError(t, err, mcpclient.Service, fmt.Sprintf("The service sends the same %d rows for every page", pageCap))
	}
}

func TestARowThatIsDeletedMeanwhileHidesNoOther(t *testing.T) {
	const rows = 250
	for _, deleted := range [][2]int{{0, 1}, {5, 8}, {99, 101}, {150, 151}, {249, 250}, {0, 120}, {110, 240}} {
		for _, members := range []string{`"total":TOTAL`, `"count":TOTAL`, `"total":TOTAL,"has_more":MORE`} {
			ids := make([]int, rows)
			for i := range ids {
				ids[i] = i
			}
			left := slices.Delete(slices.Clone(ids), deleted[0], deleted[1])
			var mu sync.Mutex
			client := scripted(t, func(_ string, body gjson.Result) (int, string) {
				mu.Lock()
				defer mu.Unlock()
				defer func() { ids = left }() // after the first request
				return 200, eachStep(body, func(step gjson.Result) string {
					rest := ids[min(int(step.Get("params.offset").Int()), len(ids)):]
					length := min(len(rest), int(step.Get("params.limit").Int()))
					facts := strings.NewReplacer("TOTAL", strconv.Itoa(len(ids)), "MORE", fmt.Sprint(length < len(rest))).Replace(members)
					return joined(`"result":{`+facts+`,"assets":[`, "]}", length, func(i int) string { return fmt.Sprintf(`{"id":%d}`, rest[i]) })
				})
			})
			got, err := client.All(t.Context(), *resource.Assets.List, harbor)
			missing := slices.DeleteFunc(slices.Clone(left), func(id int) bool {
				return slices.ContainsFunc(got, func(row mcpclient.Record) bool { return row.ID == strconv.Itoa(id) })
			})
			if err != nil || len(missing) > 0 {
				t.Errorf("%s, without %v: %v are missing: %v", members, deleted, missing, err)
			}
		}
	}
}

func TestDeletionsOnBothSidesOfAShortPageHideNoRow(t *testing.T) {
	ids := make([]int, 250)
	for i := range ids {
		ids[i] = i
	}
	left := slices.Concat(ids[30:220], ids[240:])
	var mu sync.Mutex
	client := scripted(t, func(_ string, body gjson.Result) (int, string) {
		mu.Lock()
		defer mu.Unlock()
		return 200, eachStep(body, func(step gjson.Result) string {
			offset := int(step.Get("params.offset").Int())
			if offset >= 200 {
				ids = left
			}
			rest := ids[min(offset, len(ids)):]
			return joined(fmt.Sprintf(`"result":{"total":%d,"assets":[`, len(ids)), "]}", min(len(rest), 20), func(i int) string { return fmt.Sprintf(`{"id":%d}`, rest[i]) })
		})
	})
	if got, err := client.All(t.Context(), *resource.Assets.List, harbor); err != nil || len(got) != 230 {
		t.Errorf("got %d rows, want the 200 that were read and the 30 after them: %v", len(got), err)
	}
}

func TestRecordsAreWhole(t *testing.T) {
	for _, form := range emulatortest.Forms() {
		client, service := inProcess(t, form.Options)
		rules, err := client.Records(t.Context(), *resource.Rules.List, harbor)
		if len(rules) != 3 || !rules[0].Field("triggers").IsArray() || (service.RequestCount() > 1 && form.Options.PageCap == 0 && !form.Options.ToolsOnly && !form.Options.IgnoreOffset) {
			t.Errorf("%s: got %v in %d requests: %v", form.Name, rules, service.RequestCount(), err)
		}
	}
	ignoresProjection := scripted(t, func(_ string, body gjson.Result) (int, string) {
		return 200, eachStep(body, func(step gjson.Result) string {
			if id := step.Get("params.logic_id"); id.Exists() {
				return `"result":{"logic":{"id":` + id.Raw + `,"space":[]}}`
			}
			return `"result":{"total":2,"logic":[{"id":"a"},{"id":"b"}]}`
		})
	})
	if rules, err := ignoresProjection.Records(t.Context(), *resource.Rules.List, harbor); fmt.Sprint(rules) != `[{a {"id":"a","space":[]}} {b {"id":"b","space":[]}}]` {
		t.Errorf("got %v: %v", rules, err)
	}
}
