package resource

import (
	"cmp"

	"agentstack-sidecar/mcpclient"
)

// ActionRefund gives a payment back, whole or in part.
var ActionRefund = mcpclient.Declare("payments.refund", mcpclient.WritesProject, "payment_id", "amount")

// Transactions are a project's payments.
var Transactions = register(Kind{
	Name: "transactions", Label: "Transactions", Icon: "arrow-swap", Order: 100, Noun: "transaction", RowIcon: "arrow-swap", RowDocuments: true,
	List: &mcpclient.List{
		Action: mcpclient.Declare("payments.list_transactions", mcpclient.Reads, "limit", "offset"),
		Shape:  mcpclient.Shape{Wrappers: []string{"payment"}, IDs: []string{"payment_id", "transaction_id", "id"}},
		Rows:   []string{"transactions", "payments"},
	},
	Describe: func(r mcpclient.Record) Row {
		return Row{
			Label:       cmp.Or(r.Text("description"), "Payment "+r.ID),
			Description: Join(Money(r, "amount"), r.Text("status"), moment(r, "created_at", FormatMoment)),
		}
	},

	IDParam: "payment_id",
	Get:     mcpclient.Declare("payments.get", mcpclient.Reads, "payment_id"),
})
