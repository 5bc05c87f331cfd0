---Starts the daemon when it is first needed, and again after a crash.
local config = require("agentstack.config")
local ui = require("agentstack.ui")

---@alias agentstack.Reply fun(err: lsp.ResponseError?, result: any)

local M = {
  status = {}, ---@type { state?: string, text?: string, busy?: boolean, demo?: boolean, project?: { id: string } }
  progress = nil, ---@type string?
}

local client ---@type vim.lsp.Client?
local sent_settings ---@type table?
local in_demo, last_crash = false, -math.huge
local waiting = {} ---@type function[] Requests made before the daemon has answered `initialize`.
local unanswered = {} ---@type table<agentstack.Reply, true>
local buffers = {} ---@type table<integer, true>

---A daemon that replaces one in the demo starts in it, so that nothing typed there reaches the service.
local function settings()
  local current = config.for_daemon()
  return in_demo and vim.tbl_extend("force", current, { demo = true, projectId = "" }) or current
end

---@param status? table
local function show_status(status)
  M.status = status or M.status
  in_demo = in_demo and M.status.demo ~= false
  vim.api.nvim_exec_autocmds("User", { pattern = "AgentStackStatus", data = M.status, modeline = false })
  vim.cmd("redrawstatus!")
end

local handlers = vim.tbl_extend("error", ui.handlers, {
  ["agentstack/didChangeStatus"] = function(_, status) show_status(status) end,
  ["agentstack/tree/didChange"] = function(_, change) require("agentstack.tree").changed(change.ids) end,
  ["$/progress"] = function(err, params, context)
    M.progress = params.value.kind ~= "end" and (params.value.message or params.value.title) or nil
    vim.lsp.handlers["$/progress"](err, params, context)
    show_status()
  end,
})
for _, name in ipairs({ "didChange", "keep", "closeAll" }) do
  handlers["agentstack/document/" .. name] = function(_, sent) require("agentstack.document").receive(name, sent) end
end

---@param started vim.lsp.Client
local function on_init(started)
  client = started
  -- Neovim would not show the outcome of a code lens or a code action.
  for _, id in ipairs(started.server_capabilities.executeCommandProvider.commands) do
    started.commands[id] = function(command) M.execute(command) end
  end
  for buf in pairs(buffers) do
    buffers[buf] = vim.api.nvim_buf_is_loaded(buf) and vim.lsp.buf_attach_client(buf, started.id) or nil
  end
  require("agentstack.document").receive("start", {})
  require("agentstack.tree").changed()
  while #waiting > 0 do
    table.remove(waiting, 1)()
  end
  M.request("agentstack/status", {}, function(_, status) show_status(status) end)
end

---Neovim drops the callbacks of a server that has gone, so they are failed here.
local function on_exit(code, signal, id)
  if not client or client.id ~= id or vim.v.exiting ~= vim.NIL then return end
  local orphans, crashed = vim.tbl_keys(unanswered), code ~= 0 or signal ~= 0
  client, waiting, M.progress = nil, {}, nil
  show_status({ text = "stopped", demo = M.status.demo, project = M.status.project })
  for _, reply in ipairs(orphans) do
    reply({ code = 0, message = "The daemon stopped before it answered. A change may or may not have been made." })
  end
  -- One that keeps crashing waits for the user's next action.
  if crashed and vim.uv.now() - last_crash > 5000 then M.start() end
  last_crash = vim.uv.now()
end

---@param demo? boolean
---@return string? problem
function M.start(demo)
  if client then return nil end
  local program, problem = config.program()
  if not program then return problem end
  in_demo = demo or M.status.demo or false
  sent_settings = settings()
  -- The project that was selected before a crash beats the one in the settings.
  local resumed = { projectId = not in_demo and vim.tbl_get(M.status, "project", "id") or nil }
  local features = { prompts = true, maskedInput = true, documents = true, buffers = true, clipboard = true }
  local id = vim.lsp.start({
    name = "agentstack",
    cmd = { program },
    root_dir = vim.fn.getcwd(),
    init_options = { settings = vim.tbl_extend("force", sent_settings, resumed), client = features },
    handlers = handlers,
    on_init = on_init,
    on_exit = vim.schedule_wrap(on_exit),
  }, { attach = false, reuse_client = function() return false end })
  client = id and vim.lsp.get_client_by_id(id)
  return not client and ("%s could not be started."):format(program) or nil
end

---A daemon that is down gets the settings and the buffers afresh when it starts.
---@param method any
---@param params table
function M.notify(method, params) return client and client.initialized and client:notify(method, params) end

function M.sync_settings()
  if not client or not client.initialized or vim.deep_equal(settings(), sent_settings) then return end
  sent_settings = settings()
  M.notify("workspace/didChangeConfiguration", { settings = { ["agentstack-mcp"] = sent_settings } })
end

---Calls `on_reply` even if the daemon cannot start, or dies.
---@param method string
---@param params table
---@param on_reply agentstack.Reply
function M.request(method, params, on_reply)
  local problem = M.start()
  if not client then return on_reply({ code = 0, message = problem or "" }) end
  local function reply(err, result)
    if unanswered[reply] then
      unanswered[reply] = nil
      on_reply(err, result)
    end
  end
  local function send()
    M.sync_settings()
    client:request(method, params, reply) ---@diagnostic disable-line: param-type-mismatch
  end
  unanswered[reply] = true
  if client.initialized then return send() end
  table.insert(waiting, send)
end

---@param command? lsp.Command
---@param on_reply? agentstack.Reply
function M.execute(command, on_reply)
  if not command then return end
  local params = { command = command.command, arguments = command.arguments }
  M.request("workspace/executeCommand", params, on_reply or M.report)
end

---Shows the outcome of a request.
---@type agentstack.Reply
function M.report(err, result)
  local message, remedy = (err or result or {}).message, vim.tbl_get(err or {}, "data", "command")
  -- A timer lets a waiting `:write` or `:edit` end first, which would show it as a fault of an autocommand.
  vim.defer_fn(function()
    if result and result.reveal then
      require("agentstack.tree").reveal(result.reveal, not (result.uri or result.version))
    end
    if remedy then return ui.select(message, { remedy }, M.execute) end
    if message then ui.notify(message, err and vim.log.levels.ERROR) end
  end, 0)
end

---@param buf integer
function M.attach(buf)
  buffers[buf] = true
  local problem = M.start()
  if not client then return ui.notify(problem or "", vim.log.levels.WARN) end
  vim.lsp.buf_attach_client(buf, client.id)
end

---Cancels the work that is reporting progress.
function M.cancel()
  for token in pairs(client and client.progress.pending or {}) do
    M.notify("window/workDoneProgress/cancel", { token = token })
  end
end

return M
