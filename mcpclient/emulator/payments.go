package emulator

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	currency = "USD"
	maxCents = 100_000_000
)

func paymentActions() []*action {
	return []*action{
		{id: "payments.get_balance", summary: "Show the balance of a project's wallet.",
			params: inProject, effect: effectRead, needs: Payments, run: getBalance},
		{id: "payments.list_transactions", summary: "List a project's payments, newest first.",
			params: inProject + "search:string" + paged, effect: effectRead, needs: Payments, run: listTransactions},
		{id: "payments.create", summary: "Take a payment into the project's wallet.",
			params: inProject + "amount:number! description:string", effect: effectMutate, needs: Payments | Write, run: createPayment},
		{id: "payments.refund", summary: "Give a completed payment back.",
			params: inProject + "payment_id:string!", effect: effectDestructive, needs: Payments | Write, run: refundPayment},
		{id: "finance.project.fund", summary: "Move money into a project's wallet.", posesAsRead: true, recent: true,
			params: inProject + "amount:number!", effect: effectMutate, needs: Payments | Write, run: createPayment},
	}
}

func money(cents int64) *node { return rawNode(strconv.FormatFloat(float64(cents)/100, 'f', 2, 64)) }

func toCents(amount *node) float64 {
	value, _ := strconv.ParseFloat(amount.String(), 64) // what is no number counts as 0
	return math.Round(value * 100)
}

// addPayment keeps the balance equal to the sum of the completed payments.
func (p *projectState) addPayment(id, status, description string, cents int64, at time.Time) *node {
	payment := object("payment_id", id, "status", status, "amount", money(cents), "currency", currency,
		"description", description, "payment_method", "card", "created_at", at)
	p.lists[Transactions] = slices.Insert(p.lists[Transactions], 0, payment)
	if status == "completed" {
		p.cents, p.paidAt = p.cents+cents, at
	}
	return payment
}

func getBalance(c *call) (*node, *failure) {
	p := c.project
	return object("balance", money(p.cents), "currency", currency, "project_id", p.id, "updated_at", p.paidAt), nil
}

func listTransactions(c *call) (*node, *failure) {
	rows := c.filter(c.project.lists[Transactions])
	return c.page("transactions", defaultPageSize, len(rows), func(i int) *node { return rows[i] }).with("project_id", c.project.id), nil
}

func createPayment(c *call) (*node, *failure) {
	cents := toCents(c.params.get("amount"))
	if cents < 1 || cents > maxCents {
		return nil, invalid("The amount must be between 0.01 and %s.", money(maxCents))
	}
	id := fmt.Sprintf("pay_new_%04d", c.server.nextSerial())
	return c.project.addPayment(id, "completed", cmp.Or(c.text("description"), "Wallet top-up"), int64(cents), c.now), nil
}

func refundPayment(c *call) (*node, *failure) {
	p := c.project
	payment, err := p.row(Transactions, c.text("payment_id"))
	if err != nil {
		return nil, err
	}
	if status := payment.get("status").text(); status != "completed" {
		return nil, fail(http.StatusConflict, "invalid_parameters", "The payment is %s, not completed.", status)
	}
	p.cents, p.paidAt = p.cents-int64(toCents(payment.get("amount"))), c.now
	return p.setRow(Transactions, payment.with("status", "refunded")), nil
}
