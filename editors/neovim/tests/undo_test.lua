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

local function stop_daemon(editor)
  editor:run("lua vim.lsp.get_clients()[1]:stop()")
  editor:await("luaeval('#vim.lsp.get_clients({ _uninitialized = true })') == 0")
end

for name, case in pairs({
  ["with no pause before the next edit"] = {},
  ["while the daemon is down"] = { before = stop_daemon },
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

H.test("after Take Them Back, the next edit there is saved with no question", function()
  local service, editor = after_a_reload()
  editor:run("undo | %s/bob/rob/")
  editor:run("write")
  editor:answer("Take Them Back")
  editor:take_message("Saved 1 change")
  editor:run("%s/rob/robin/ | write")
  editor:take_message("Saved 1 change")
  H.equal(service:get("config.crew"), { "ann", "robin" })
end)

H.test("an undo of a merge with no pause before the next edit takes nothing back unasked", function()
  local service = H.service()
  service:set("config.crew", { "ann", "bob" })
  local editor = H.editor(service)
  editor:open("data/config.json", "bob")
  service:set("config.crew", { "ann", "bob", "colleague" })
  service:set("config.theme", "sepia")
  editor:run("%s/dark/light/ | write")
  editor:answer(nil)
  editor:await_text("colleague")
  editor:await_replies()
  editor:await("b:agentstack_state =~ 'colleague'") -- the daemon has taken the merge into the base
  editor:run("undo | %s/bob/rob/ | %s/light/ocean/")
  editor:run("write")
  assert(H.has(editor:answer("Keep Theirs"), "crew"))
  editor:take_message("Saved 1 change")
  H.equal({ service:get("config.crew"), service:get("config.theme") }, { { "ann", "bob", "colleague" }, "ocean" })
end)
