---The `:AgentStack` command.
local daemon = require("agentstack.daemon")
local tree = require("agentstack.tree")
local ui = require("agentstack.ui")

local M = {}

local declared, listed = {}, {} ---@type table<string, table>, table[]
for _, info in ipairs(require("agentstack.generated").commands) do
  declared[info.name], listed[#listed + 1] = info, not info.hidden and info or nil
end

---@param name string
---@param typed string Its arguments, which the daemon reads.
local function execute(name, typed)
  local subject, filled, on_reply = not typed:find("%f[%a]uri=") and declared[name] and declared[name].subject, nil, nil
  if subject == "document" then
    filled, on_reply = require("agentstack.document").snapshot(vim.api.nvim_get_current_buf())
  elseif subject == "runbook" and vim.bo.buftype == "" and vim.fn.bufname() ~= "" then
    filled = { uri = vim.uri_from_bufnr(0) }
  end
  filled = filled or { activeUri = vim.api.nvim_buf_get_name(0):match("^agentstack:/[^/].*") or "" }
  daemon.execute({ title = name, command = "agentstack-mcp." .. name, arguments = { filled, typed } }, on_reply)
end

---@type table<string, function>
local own = {
  [""] = tree.toggle,
  cancel = daemon.cancel,
  demo = function()
    daemon.start(true)
    execute("startDemo", "")
    tree.open()
  end,
  commands = function()
    ui.select("AgentStack", listed, function(info) return info and execute(info.name, "") end, "command")
  end,
}

---@param typed vim.api.keyset.create_user_command.command_args
function M.run(typed)
  local name, text = vim.trim(typed.args):match("^(%S*)%s*(.*)$")
  vim.fn.histdel("cmd", [[\csetApiKey\s\+\S]]) -- the line holds a key
  if own[name] then return own[name]() end
  execute(name, text)
end

---@param word string
---@param line string
---@param cursor integer
---@return string[]
function M.complete(word, line, cursor)
  local name, candidates = line:sub(1, cursor):match("Ag%a*%s+(%S+)%s"), {}
  local argument, typed, values = word:match("^(%a+)=(.*)")
  if not name then
    candidates = vim.list_extend({ "cancel", "commands", "demo" }, vim.tbl_map(function(c) return c.name end, listed))
    table.sort(candidates)
  elseif argument then
    local params = { command = name, argument = argument, typed = typed }
    daemon.request("agentstack/commands/complete", params, function(_, found) values = found or {} end)
    vim.wait(3000, function() return values ~= nil end, 1)
    return vim.tbl_map(function(value) return argument .. "=" .. value end, values or {})
  elseif declared[name] then
    for _, param in ipairs(vim.list_extend(vim.deepcopy(declared[name].params), { "projectId", "confirm" })) do
      candidates[#candidates + 1] = not line:find(" " .. param .. "=", 1, true) and param .. "=" or nil
    end
  end
  local starting = vim.tbl_filter(function(candidate) return vim.startswith(candidate, word) end, candidates)
  return #starting > 0 and starting or vim.fn.matchfuzzy(candidates, word)
end

return M
