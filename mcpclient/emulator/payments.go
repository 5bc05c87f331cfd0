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
	payment := byID(Transactions, "payment_id")
	return []*action{
		{id: "payments.get_balance", summary: "Show the balance of a project's wallet.",
			params: inProject, effect: effectRead, needs: Payments, run: getBalance},
		{id: "payments.list_transactions", summary: "List a project's payments, newest first.",
			params: inProject + "search:string" + paged, effect: effectRead, needs: Payments, run: listTransactions},
		{id: "payments.create", summary: "Take a payment into the project's wallet.",
			params: inProject + "amount:number! currency:string payment_method:string description:string metadata:object", effect: effectMutate, needs: Payments | Write, run: createPayment},
		{id: "payments.refund", summary: "Give a completed payment back.",
			params: inProject + "payment_id:string! amount:number reason:string", effect: effectDestructive, needs: Payments | Write, run: on(payment, refundPayment)},
		{id: "payments.get", summary: "Show one payment.",
			params: inProject + "payment_id:string!", effect: effectRead, needs: Payments, run: on(payment, getPayment)},
		{id: "wallets.list", summary: "List a user's wallets.",
			params: inProject + "user_id:integer", effect: effectRead, needs: Payments, run: listWallets},
		{id: "finance.project.fund", summary: "Move money into a project's wallet.", posesAsRead: true, recent: true,
			params: inProject + "amount:number!", effect: effectMutate, needs: Payments | Write, run: createPayment},
	}
}

func money(cents int64) *node { return rawNode(strconv.FormatFloat(float64(cents)/100, 'f', 2, 64)) }

func toCents(amount *node) float64 {
	value, _ := strconv.ParseFloat(amount.String(), 64) // what is no number counts as 0
	return math.Round(value * 100)
}

// addPayment keeps the balance equal to the sum of the completed payments, less refunds.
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

func getPayment(_ *call, payment *node) (*node, *failure) {
	if payment.get("status").text() == "completed" {
		return payment.with("wallet_credit", "ok"), nil
	}
	return payment, nil
}

// listWallets derives one wallet for each user. The REST route gives an object by id.
func listWallets(c *call) (*node, *failure) {
	m, err := c.project.memberByID(cmp.Or(c.params.get("user_id").integer(), UserID))
	id := fmt.Sprint("wallet_", m.id)
	wallet := object("wallet_id", id, "user_id", m.id, "name", "Gold", "currency", "GLD", "balance", 250+m.id*37%900)
	if c.options.RESTNames {
		return object("wallets", object(id, wallet)), err
	}
	return object("wallets", []*node{wallet}), err
}

func createPayment(c *call) (*node, *failure) {
	cents := toCents(c.params.get("amount"))
	if cents < 1 || cents > maxCents {
		return nil, invalid("The amount must be between 0.01 and %s.", money(maxCents))
	}
	id := fmt.Sprintf("pay_new_%04d", c.server.nextSerial())
	return c.project.addPayment(id, "completed", cmp.Or(c.text("description"), "Wallet top-up"), int64(cents), c.now), nil
}

func refundPayment(c *call, payment *node) (*node, *failure) {
	p := c.project
	if status := payment.get("status").text(); status != "completed" {
		return nil, fail(http.StatusConflict, "invalid_parameters", "The payment is %s, not completed.", status)
	}
	refunded := int64(toCents(payment.get("refunded_amount")))
	left := int64(toCents(payment.get("amount"))) - refunded
	cents := left
	if amount := c.params.get("amount"); amount.given() {
		cents = int64(toCents(amount))
	}
	if cents < 1 || cents > left {
		return nil, invalid("The amount must be between 0.01 and %s.", money(left))
	}
	if payment = payment.with("refunded_amount", money(refunded+cents)); cents == left {
		payment = payment.with("status", "refunded")
	}
	p.cents, p.paidAt = p.cents-cents, c.now
	return p.setRow(Transactions, payment).with("refund_id", fmt.Sprintf("refund_%04d", c.server.nextSerial()), "refund_amount", money(cents)), nil
}
