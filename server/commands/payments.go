package commands

import (
	"cmp"
	"context"
	"math/big"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

// refunding holds the payments whose refund is under way, so that a double click starts only one.
var refunding sync.Map

func paymentCommands() []Command {
	return []Command{{
		Name: "refundPayment", Title: "Refund Payment", Writes: true, about: aRecord(resource.Transactions, "payment"), When: isRefundable, run: refundPayment,
		Doc:    "Asks, naming the amount, the currency and the project, and gives a payment back. It cannot be undone.",
		params: []param{{"amount", "id", "How much to give back, such as 4.50. The default is all of it."}},
	}}
}

// isRefundable leaves a status that it does not know to the service.
func isRefundable(payment mcpclient.Record) bool {
	return !slices.Contains([]string{"pending", "processing", "failed", "cancelled", "canceled", "expired", "refunded"}, strings.ToLower(payment.Text("status")))
}

func refundPayment(ctx context.Context, c *Call) (Result, error) {
	payment, name, key := c.record, "the payment "+quote(c.row.ID), c.Origin()+c.row.URI()
	if _, isUnderWay := refunding.LoadOrStore(key, true); isUnderWay {
		return Result{}, mcpclient.Errorf(mcpclient.Conflict, "Nothing was sent: a refund of %s is under way already.", name)
	}
	defer refunding.Delete(key)

	paid, left, err := refundable(payment, name)
	if err != nil {
		return Result{}, err
	}
	earlier, err := c.earlierRefunds(name)
	if err != nil {
		return Result{}, err
	}
	currency := " " + mcpclient.Line(payment.Text("currency"), 20)
	q := question{name: "amount", prompt: "Amount to refund, of " + left.text + currency, fallback: left.text, optional: true, skip: !c.mayAskMore()}
	refund, err := ask(ctx, c, q, func(text string) (amount, error) {
		refund, err := parseAmount(text)
		if err == nil && (refund.Sign() == 0 || refund.Cmp(left.Rat) > 0) {
			err = invalid("The amount must be above 0 and at most %s%s.", left.text, currency)
		} else if err == nil && refund.decimals() > max(left.decimals(), 2) {
			err = invalid("The amount %s has more decimals than the payment.", quote(text))
		}
		return refund, err
	})
	if err != nil {
		return Result{}, err
	}
	refund = cmp.Or(refund, left)

	what := refund.text + currency + " of " + name
	described := resource.Join(payment.Text("description"), resource.Transactions.Describe(payment).Description)
	w := write{
		summary: "Refund " + what, ask: true,
		detail: resource.Sentences("The payment is "+mcpclient.Line(described, 200)+".", earlier, "This cannot be undone."),
		action: resource.ActionRefund, params: mcpclient.Params{"payment_id": c.row.ID}, note: c.row.Name(), whyFinal: "the money has left the project",
		recheck: func(ctx context.Context) error { return c.checkNotRefundedMeanwhile(ctx, name, earlier) },
	}
	if refund.Cmp(paid.Rat) != 0 {
		w.params["amount"] = jsontext.Value(refund.text)
	}
	reply, err := c.perform(ctx, w)
	if err != nil {
		return Result{}, err
	}
	if sent := reply.Text("refund_amount"); sent != "" {
		what = mcpclient.Line(sent, 40) + currency + " of " + name
	}
	switch status := strings.ToLower(reply.Text("status")); status {
	case "failed":
		return Result{}, mcpclient.Errorf(mcpclient.Service, "The service reports that the refund of %s has failed%s", what, c.in(ctx))
	case "pending", "processing":
		return Result{Message: "Asked for a refund of " + what + c.in(ctx) + " The service reports it as " + status + "."}, nil
	}
	return Result{Message: "Refunded " + what + c.in(ctx)}, nil
}

// refundable returns what was paid and what is left of that, or why nothing can be refunded.
func refundable(payment mcpclient.Record, name string) (paid, left amount, err error) {
	refuse := func(why string) (amount, amount, error) {
		return paid, left, invalid("Nothing was sent: %s %s.", name, why)
	}
	paid, err = parseAmount(payment.Text("amount"))
	switch credit := payment.Text("wallet_credit"); {
	case !isRefundable(payment):
		return refuse("is " + payment.Text("status") + ", and only a completed one can be refunded")
	case credit != "" && credit != "ok":
		return refuse("has not reached the wallet (wallet_credit is " + quote(credit) + ")")
	case err != nil || payment.Text("currency") == "":
		return refuse("came without a plain amount and currency to confirm. Run Action can refund it")
	}
	left = paid
	if back, err := parseAmount(payment.Text("refunded_amount", "refund_amount")); err == nil {
		left.Rat = new(big.Rat).Sub(paid.Rat, back.Rat)
		left.text = left.FloatString(max(paid.decimals(), back.decimals()))
	}
	if left.Sign() <= 0 {
		return refuse("has nothing left to refund")
	}
	return paid, left, nil
}

// earlierRefunds says what History knows of a payment's refunds. The service has no key that makes a
// repeated refund harmless, so one that got no answer bars the next while it may land, and a script for good.
func (c *Call) earlierRefunds(name string) (string, error) {
	entries, _ := c.Runner.Changes.History(c.Connection, c.project).Entries() // the payment itself is still checked
	var known []string
	for _, entry := range entries {
		if entry.Summary != c.row.Name() {
			continue
		}
		sent := "A refund (" + mcpclient.Line(strings.TrimPrefix(strings.TrimSuffix(entry.Title, " of "+name), "Refund "), 120) + ") was sent at " + resource.FormatMoment(entry.Time)
		switch {
		case entry.Status != changes.Unsure:
			known = append(known, sent+".")
		case c.Confirmed || time.Since(entry.Time) < changes.InFlight:
			return "", mcpclient.Errorf(mcpclient.Conflict, "Nothing was sent, since %s may have been refunded already. %s with no answer. "+
				"If the payment does not show it after %.0f minutes, refund it again and answer the question yourself.", name, sent, changes.InFlight.Minutes())
		default:
			known = append(known, sent+" with no answer: it may have been refunded already.")
		}
	}
	return resource.Sentences(known[:min(len(known), 3)]...), nil
}

// checkNotRefundedMeanwhile looks for a refund by a colleague or another window while the question was open.
func (c *Call) checkNotRefundedMeanwhile(ctx context.Context, name, earlier string) error {
	now, err := c.row.Read(ctx, c.Client)
	later, historyErr := c.earlierRefunds(name)
	if err = cmp.Or(err, historyErr); err != nil {
		return err
	}
	const state = "[status,amount,refunded_amount,refund_amount]"
	if later != earlier || now.Field(state).Raw != c.record.Field(state).Raw {
		return mcpclient.Errorf(mcpclient.Conflict, "Nothing was sent: %s has changed meanwhile. Open it to see whether it was refunded.", name)
	}
	return nil
}

// An amount is exact, and keeps its spelling as a JSON number.
type amount struct {
	*big.Rat
	text string
}

func parseAmount(text string) (amount, error) {
	if err := checkDecimal("amount", text); err != nil {
		return amount{}, err
	} else if len(text) > 40 {
		return amount{}, invalid("The amount is over the limit of 40 digits.")
	}
	a := amount{text: text}
	a.Rat, _ = new(big.Rat).SetString(text) // it is a decimal
	a.text = a.FloatString(a.decimals())
	return a, nil
}

func (a amount) decimals() int {
	_, fraction, _ := strings.Cut(a.text, ".")
	return len(fraction)
}
