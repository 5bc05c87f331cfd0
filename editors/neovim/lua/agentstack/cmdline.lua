---The `:AgentStack` command.
local daemon = require("agentstack.daemon")
local tree = require("agentstack.tree")
local ui = require("agentstack.ui")

local M = {}

local declared, listed = {}, {} ---@type table<string, table>, table[]
for _, info in ipairs(require("agentstack.generated").commands) do
  declared[info.name], listed[#listed + 1] = info, not info.hidden and info or nil
end

-- A value runs up to the next ` name=` outside quotes, so JSON and cron expressions need no quoting.
local grammar = vim.re.compile([[
  arguments <- {| (%s* {| {name} "=" {(quoted / !(%s+ name "=") .)*} |})* |} !.
  name      <- %a+
  quoted    <- '"' ("\" . / [^"])* '"'
]])

---@param name string
---@param text string
local function execute(name, text)
  local pairs_typed, arguments = grammar:match(text), vim.empty_dict()
  for _, pair in ipairs(pairs_typed or {}) do
    pairs_typed = not arguments[pair[1]] and pairs_typed
    arguments[pair[1]] = pair[2]:match('^"([^"]*)"$') or pair[2]:match("^'([^']*)'$") or pair[2]
  end
  if not pairs_typed then return ui.notify("Write each argument once, as name=value.", vim.log.levels.ERROR) end
  local subject, filled, on_reply = not arguments.uri and declared[name] and declared[name].subject, nil, nil
  if subject == "document" then
    filled, on_reply = require("agentstack.document").snapshot(vim.api.nvim_get_current_buf())
  elseif subject == "runbook" and vim.bo.buftype == "" and vim.fn.bufname() ~= "" then
    filled = { uri = vim.uri_from_bufnr(0) }
  end
  local active = vim.api.nvim_buf_get_name(0):match("^agentstack:/[^/].*")
  arguments = vim.tbl_extend("keep", arguments, filled or {}, { activeUri = active })
  daemon.execute({ title = name, command = "agentstack-mcp." .. name, arguments = { arguments } }, on_reply)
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
