package server_test

import (
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/server/editortest"
)

// The protocol package respells a URI as it decodes it, which every method must do alike.
func TestBufferIsFoundHoweverItsURIIsSpelled(t *testing.T) {
	e, _ := start(t, emulator.Options{})
	for _, folder := range []string{"file:///C:/a b", "file:///c%3A/a%20b%2b", "file:///é/@x+y", "untitled://Host/a%2Fb"} {
		uri := folder + "/x.agentstack.json"
		e.OpenBuffer(uri, `{"steps":[{"action":"assets.list"}]}`)
		e.Replace(uri, "assets.list", "logic.list")
		wantText(t, e.Hover(uri, "logic.list"), "logic.list")
		at := e.At(uri, "logic.list")
		e.CloseBuffer(uri)
		wantEqual(t, "hover after closing "+uri, e.Call("textDocument/hover", at).Raw, "null")
	}
}

func TestAnEditorGetsOnlyTheFormsThatItDeclares(t *testing.T) {
	e := editortest.Start(t, newMachine(t).daemon, settings{"demo": true}, editortest.Capabilities(`{}`))
	const uri = "file:///x.agentstack.json"
	e.OpenBuffer(uri, `{"steps":[{"id":"first","action":"assets.list"}]}`)
	wantEqual(t, "symbol", e.Call("textDocument/documentSymbol", e.At(uri, "first")).Get("0.[name,location.uri]").Raw, `["first","`+uri+`"]`)
	at := e.Find(uri, "first")
	actions := e.Call("textDocument/codeAction", args{"textDocument": args{"uri": uri}, "range": at})
	wantEqual(t, "command", actions.Get("0.command").Str, "agentstack-mcp.runRunbook")
}
