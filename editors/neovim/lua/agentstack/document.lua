---`agentstack:` buffers.
local autosave = require("agentstack.autosave")
local daemon = require("agentstack.daemon")
local private = require("agentstack.private")
local ui = require("agentstack.ui")
require("agentstack.runbook") -- for completion

---@alias agentstack.Document { uri: string, loaded?: boolean, saving?: boolean, arrived?: integer } New at each read.

local M = {}

-- Neovim goes through every line of an attached buffer at each edit, so a larger one is checked only when saved.
local largest_checked = 2e6

local documents, is_marking = {}, false ---@type table<integer, agentstack.Document>, boolean

---@param buf integer
---@param name string
---@param params? table
local function notify(buf, name, params)
  daemon.notify("agentstack/document/" .. name, vim.tbl_extend("keep", params or {}, { uri = documents[buf].uri }))
end

---@param buf integer
local function end_comparison(buf) pcall(vim.api.nvim_buf_delete, vim.b[buf].agentstack_theirs, {}) end

---Only a write tells undo which state is the saved one, so this makes one that sends nothing.
---@param buf integer
---@param modified boolean
local function mark_saved(buf, modified)
  is_marking, vim.bo[buf].modified = true, true
  vim.api.nvim_buf_call(buf, function() vim.cmd("silent! write") end)
  is_marking, vim.bo[buf].modified = false, modified
  end_comparison(buf)
end

---@param buf integer
---@param text string
---@param title string
local function fill(buf, text, title)
  local options = vim.bo[buf]
  options.modifiable, options.readonly = true, false
  -- The first text cannot be undone into an empty buffer.
  if vim.api.nvim_buf_line_count(buf) == 1 then options.undolevels = -1 end
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, vim.split(text, "\n", { plain = true, trimempty = true }))
  options.undolevels, options.modified, vim.b[buf].agentstack_title = -123456, false, title -- the global value
end

---@param buf integer
---@param on_loaded? function
local function load(buf, on_loaded)
  local before, tick = documents[buf], vim.b[buf].changedtick
  daemon.request("agentstack/document/read", { uri = before.uri }, function(err, document)
    if documents[buf] ~= before or (before.loaded and vim.b[buf].changedtick ~= tick) then
      return
    elseif document then
      fill(buf, document.text, document.title)
      local arrived = before.loaded and vim.fn.undotree(buf).seq_cur or 0 -- a save says if undo has gone past that
      documents[buf] = { uri = before.uri, loaded = true, arrived = arrived }
      if before.loaded then mark_saved(buf, false) end
      vim.bo[buf].modifiable, vim.bo[buf].readonly = not document.readOnly, document.readOnly
      notify(buf, "didLoad", { version = document.version, isNew = not before.loaded })
      if #document.text < largest_checked then daemon.attach(buf) end
    else
      if not before.loaded then vim.b[buf].agentstack_title = "Not loaded. :edit tries again." end
      daemon.report(err)
    end
    if on_loaded then on_loaded() end
  end)
end

---@param event vim.api.keyset.create_autocmd.callback_args
function M.read(event)
  local buf, loaded = event.buf, false
  private.protect(buf, "acwrite")
  documents[buf], vim.bo[buf].modifiable, vim.b[buf].agentstack_title = { uri = event.match }, false, "Loading…"
  load(buf, function() loaded = true end)
  -- A quick answer keeps the cursor's place through `:edit!`. A slow one fills the buffer later.
  vim.wait(500, function() return loaded end, 1)
  vim.bo[buf].filetype = vim.endswith(event.match, ".txt") and "text" or "json"
end

---@param buf integer
local function compare(buf)
  daemon.request("agentstack/document/read", { uri = documents[buf].uri }, function(err, document)
    if not document or not documents[buf] then return daemon.report(err) end
    local theirs = vim.api.nvim_create_buf(false, true)
    end_comparison(buf)
    vim.b[buf].agentstack_theirs = theirs
    private.protect(theirs, "nofile")
    fill(theirs, document.text, "The service's text")
    vim.bo[theirs].bufhidden, vim.bo[theirs].modifiable, vim.bo[theirs].filetype = "wipe", false, "json"
    ui.show(buf)
    vim.cmd(("diffthis | leftabove vertical sbuffer %d | diffthis | wincmd p"):format(theirs))
    ui.notify("`do` takes the service's side of a change, and :write! sends yours.")
  end)
end

---Returns what a request needs of a buffer, and the function that takes the reply.
---@param buf integer
---@return table?, agentstack.Reply?
function M.snapshot(buf)
  local document, tick = documents[buf], vim.b[buf].changedtick
  if not document or not document.loaded then return nil end
  local text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), "\n") .. "\n"
  local undo = vim.fn.undotree(buf) -- its entries are those of the present branch
  local function is_arrival(change) return change.seq == document.arrived and change.seq <= undo.seq_cur end
  local undone = document.arrived > 0 and not vim.iter(undo.entries):any(is_arrival)
  return { uri = document.uri, text = text, undone = undone }, function(err, result)
    local choice = vim.tbl_get(err or {}, "data", "choice")
    if not choice then daemon.report(err, result) end
    if documents[buf] ~= document then return end
    if choice or undone and result and result.version then document.arrived = vim.fn.undotree(buf).seq_cur end
    if choice == "compare" then compare(buf) end
    if choice == "reload" then load(buf) end
    if result and result.version then
      mark_saved(buf, vim.b[buf].changedtick ~= tick)
      vim.api.nvim_exec_autocmds("BufWritePost", { buffer = buf, modeline = false })
      notify(buf, "didFocus")
    end
  end
end

---Waits for the outcome, since `:wq` quits only if the buffer is no longer modified.
---@param buf integer
---@param overwrite boolean
local function save(buf, overwrite)
  vim.api.nvim_exec_autocmds("BufWritePre", { buffer = buf, modeline = false }) -- BufWriteCmd takes its place
  local document, params, on_reply = documents[buf], M.snapshot(buf)
  if not params or not on_reply or document.saving then
    return ui.notify("Not sent: the document is not loaded, or is still being saved.", vim.log.levels.WARN)
  end
  document.saving, params.overwrite = true, overwrite
  daemon.request("agentstack/document/write", params, function(err, result)
    document.saving = false
    on_reply(err, result)
  end)
  -- CTRL-C ends the wait and not the save. So does a question in a picker, which needs the keyboard.
  vim.wait(3600000, function() return not document.saving or ui.open_questions > 0 end, 1)
end

---@param event vim.api.keyset.create_autocmd.callback_args
function M.write(event)
  if is_marking then
    vim.bo[event.buf].modified = false
  elseif not documents[event.buf] or documents[event.buf].uri ~= event.match then
    ui.notify("Not sent: a document can be saved only from its own buffer.", vim.log.levels.ERROR)
  elseif autosave.is_writing() then
    vim.api.nvim_echo({ { "Auto-save sends nothing to AgentStack. Use :write.", "WarningMsg" } }, false, {})
  else
    save(event.buf, vim.v.cmdbang == 1)
  end
end

vim.api.nvim_create_autocmd({ "BufWinEnter", "BufEnter", "FocusGained", "BufUnload", "BufFilePost" }, {
  group = vim.api.nvim_create_augroup("agentstack.document", {}),
  callback = function(event)
    local buf, document = event.buf, documents[event.buf]
    if document and (event.event == "BufUnload" or vim.api.nvim_buf_get_name(buf) ~= document.uri) then
      documents[buf] = nil
      daemon.notify("textDocument/didClose", { textDocument = { uri = document.uri } }) -- attached or not
      if event.event ~= "BufUnload" then vim.cmd("setlocal buftype= winbar= modifiable | unlet b:agentstack_title") end
    elseif vim.b[buf].agentstack_title and event.event ~= "BufUnload" then
      vim.wo[0][0].winbar = " %{get(b:, 'agentstack_title', '')}%#DiagnosticWarn#%{&modified ? '  ● not sent' : ''}"
      if document and document.loaded then notify(buf, "didFocus") end
    end
  end,
})

---What each message does to the buffer that it names, or else to all.
---@type table<string, fun(buf: integer, params: table): any>
local on = {
  didChange = function(buf) return documents[buf].loaded and not vim.bo[buf].modified and load(buf) end,
  keep = function(buf, params) vim.b[buf].agentstack_state = params.state end,
  start = function(buf) notify(buf, "restore", { state = vim.b[buf].agentstack_state or "" }) end,
  closeAll = function(buf, params)
    local discard = { title = "Discard them" }
    local function close(choice) return choice == discard and vim.api.nvim_buf_delete(buf, { force = true }) end
    if not vim.bo[buf].modified then return close(discard) end
    local question = vim.b[buf].agentstack_title .. " has edits that were not sent."
    if params.edited then ui.select(question, { { title = "Keep them" }, discard }, close) end
  end,
}

---@param name string
---@param params table
function M.receive(name, params)
  for buf, document in pairs(documents) do
    if (params.uri or document.uri) == document.uri then on[name](buf, params) end
  end
end

return M
