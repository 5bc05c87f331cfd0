package resource

import "agentstack-sidecar/mcpclient"

// Wallet is a project's balance.
var Wallet = register(Kind{
	Name: "wallet", Label: "Wallet", Icon: "credit-card", Order: 90,
	Get: mcpclient.Declare("payments.get_balance", mcpclient.Reads), Shape: mcpclient.Shape{Wrappers: []string{"wallet"}},
	Describe: func(r mcpclient.Record) Row { return Row{Description: Money(r, "balance")} },
})
