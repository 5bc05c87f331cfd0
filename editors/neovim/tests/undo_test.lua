local H = require("harness")

-- A colleague adds to a list, and the buffer reloads. Its undo can now drop their item.
local function after_a_reload(padding)
  local service = H.service()
  service:set("config.crew", { "ann", "bob" })
  service:set("config.padding", ("x"):rep(padding or 0))
  local editor = H.editor(service)
  editor:open("data/config.json", "bob")
  service:set("config.crew", { "ann", "bob", "colleague" })
  editor:run("AgentStack refreshEcosystem")
  editor:await_text("colleague")
  return service, editor
end

local function kill_daemon(editor)
  editor:run("lua vim.lsp.get_clients()[1]:stop()")
  editor:await("luaeval('#vim.lsp.get_clients({ _uninitialized = true })') == 0")
end

for name, case in pairs({
  ["with no pause before the next edit"] = {},
  ["while the daemon is down"] = { before = kill_daemon },
  ["in a buffer of 3 MB"] = { padding = 3e6 },
}) do
  H.test("an undo of a reload " .. name .. " takes nothing back unasked", function()
    local service, editor = after_a_reload(case.padding)
    if case.before then case.before(editor) end
    editor:run("undo | %s/bob/rob/ | %s/dark/light/")
    editor:run("write")
    H.await("the save", function()
      return editor:call(function() return _G.seen.question ~= nil end) or service:writes() > 0
    end)
    H.equal(service:get("config.crew"), { "ann", "bob", "colleague" })
    assert(H.has(editor:answer("Keep Theirs"), "crew"))
    editor:take_message("Saved 1 change")
    H.equal({ service:get("config.crew"), service:get("config.theme") }, { { "ann", "bob", "colleague" }, "light" })
  end)

  H.test("an edit of what was reloaded " .. name .. " is saved with no question", function()
    local service, editor = after_a_reload(case.padding)
    if case.before then case.before(editor) end
    editor:run("%s/ann/anne/")
    editor:run("undo | %s/bob/rob/")
    editor:run("write")
    editor:take_message("Saved 1 change")
    H.equal(service:get("config.crew"), { "ann", "rob", "colleague" })
  end)
end
