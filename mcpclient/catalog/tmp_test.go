package catalog

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTmp(t *testing.T) {
	raw, _ := os.ReadFile("/work/shared/reference/actions.tsv")
	var rows []string
	for l := range strings.Lines(string(raw)) {
		id, _, _ := strings.Cut(l, "\t")
		rows = append(rows, `{"action":"`+id+`"}`)
	}
	c := mustParse(t, rows...)
	for q, w := range everydayQueries {
		if g := idsOf(c.Search(q, 3)); slices.Index(g, w) != 0 {
			fmt.Println("DEV", q, w, g)
		}
	}
	n, top3 := 0, 0
	held := map[string]string{"give a user a temporary boost": "buffs.apply_temporary_effect", "see recent payments": "payments.list_transactions", "how much money is in the wallet": "payments.get_balance", "how many users do I have": "projects.get_users", "rename the project": "projects.update_project", "upload a file": "storage.upload", "send an email": "messaging.send_email", "restore an old version of a rule": "logic.restore_version", "transfer money between wallets": "wallets.transfer", "make someone an admin": "projects.update_user_role", "create a coupon": "commerce.coupon.create", "who am I": "auth.get_profile", "schedule a nightly job": "scheduler.create_task", "delete an item from the shop": "assets.delete", "top scores on the leaderboard": "games.leaderboards.top", "create a sandbox": "generation.fork", "send a push notification": "notifications.send_push", "cancel a user's trial": "buffs.cancel_buff", "rotate my api key": "user.apikeys.rotate", "undo a payment": "payments.refund"}
	for q, w := range held {
		g := idsOf(c.Search(q, 3))
		if slices.Index(g, w) == 0 {
			n++
		} else {
			fmt.Println(q, "|", w, g)
		}
		if slices.Contains(g, w) {
			top3++
		}
	}
	fmt.Println(n, top3, len(held))
}
