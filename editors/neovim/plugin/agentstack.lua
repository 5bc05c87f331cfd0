if vim.g.loaded_agentstack then return end
vim.g.loaded_agentstack = true

if vim.fn.has("nvim-0.11") == 0 then
  return vim.notify("The AgentStack plugin needs Neovim 0.11 or later.", vim.log.levels.WARN)
end

---Loads a module only when it is first needed.
---@param module string
---@param name string
---@return function
local function lazily(module, name)
  return function(...) return require("agentstack." .. module)[name](...) end
end

vim.api.nvim_create_user_command("AgentStack", lazily("cmdline", "run"), {
  nargs = "*",
  complete = lazily("cmdline", "complete"),
  desc = "Toggle the AgentStack tree, or run a command",
})

local plugs = { toggle = "", commands = "commands", project = "switchProject", changes = "showChanges" }
for name, command in pairs(plugs) do
  vim.keymap.set("n", ("<Plug>(agentstack-%s)"):format(name), ("<Cmd>AgentStack %s<CR>"):format(command))
end

local function attach_in_project(event) ---@param event { buf: integer }
  if vim.fs.root(event.buf, "agentstack-project.json") then require("agentstack.daemon").attach(event.buf) end
end

local group = vim.api.nvim_create_augroup("agentstack", {})
for _, hook in ipairs({
  { "BufReadCmd", "agentstack://tree", lazily("tree", "attach") },
  { "BufReadCmd", "agentstack:/[^/]*", lazily("document", "read") },
  { "BufWriteCmd", "agentstack:/[^/]*", lazily("document", "write") },
  { "SessionLoadPost", "agentstack:/*", function() vim.cmd("silent! edit") end }, -- a session restores only the name
  { { "BufReadPost", "BufNewFile", "BufFilePost" }, "*.agentstack.json", lazily("runbook", "attach") },
  { { "BufReadPost", "BufNewFile" }, "*.json", attach_in_project },
}) do
  vim.api.nvim_create_autocmd(hook[1], { group = group, pattern = hook[2], callback = hook[3], nested = true })
end
