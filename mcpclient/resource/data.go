package resource

import "agentstack-sidecar/mcpclient/rawjson"

// Data is a project's JSON data, and Settings its config key.
var (
	Data     = register(Kind{Name: "data", Label: "Data", Icon: "database", Order: 20, IsData: true})
	Settings = register(Kind{Name: "settings", Label: "Settings", Icon: "settings-gear", Order: 30, IsData: true, Root: rawjson.Path{"config"}})
)
