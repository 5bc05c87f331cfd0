package resource

import (
	"cmp"

	"agentstack-sidecar/mcpclient"
)

// Transactions are a project's payments.
var Transactions = register(Kind{
	Name: "transactions", Label: "Transactions", Icon: "arrow-swap", Order: 100, Noun: "transaction", RowIcon: "arrow-swap",
	List: &mcpclient.List{
		Action: mcpclient.Declare("payments.list_transactions", mcpclient.Reads, "limit", "offset"),
		Shape:  mcpclient.Shape{IDs: []string{"payment_id", "transaction_id", "id"}}, Rows: []string{"transactions", "payments"},
	},
	Describe: func(r mcpclient.Record) Row {
		return Row{
			Label:       cmp.Or(r.Text("description"), "Payment "+r.ID),
			Description: Join(money(r, "amount"), r.Text("status"), moment(r.Text("created_at"))),
		}
	},
})
