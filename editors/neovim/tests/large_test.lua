local H = require("harness")

H.test("a document of 1 MB opens whole, and a string in it is saved with no question and undone", function()
  local service, pages = H.service(), {}
  for i = 1, 2000 do
    pages["p" .. i] = { title = "Page " .. i .. ".", body = ("x"):rep(500) }
  end
  service:set("pages", pages)
  local editor = H.editor(service)
  editor:open("data.json", "Page 1234.")
  H.equal(editor:eval("[&modifiable, line2byte('$') > 1000000]"), { 1, 1 })

  editor:run([[%s/Page 1234\./Harbor tales/]])
  editor:run("write")
  editor:take_message("Saved 1 change")
  H.equal(service:get("pages.p1234.title"), "Harbor tales")

  editor:run("AgentStack undoSave")
  editor:take_message("Undid")
  editor:await_text("Page 1234.")
  H.equal(service:get("pages"), pages)
  H.equal(
    { editor:eval("&modified"), editor:call(function() return _G.seen.question ~= nil end) or false },
    { 0, false }
  )
end)
