---Attaches runbooks, and fits Neovim's completion and lenses to the daemon's.
local M = {}

---@param event vim.api.keyset.create_autocmd.callback_args
function M.attach(event)
  vim.bo[event.buf].filetype = "jsonc"
  require("agentstack.daemon").attach(event.buf)
end

---@param events string|string[]
---@param callback function
local function on(events, callback)
  vim.api.nvim_create_autocmd(events, { pattern = { "*.agentstack.json", "agentstack:/*" }, callback = callback })
end

on("LspAttach", function(event)
  -- Without it, CTRL-X CTRL-O of Neovim 0.11 expands no snippet. It leaves the user's own call as it is.
  vim.schedule(function() pcall(vim.lsp.completion.enable, true, event.data.client_id, event.buf) end)
  if vim.lsp.codelens.enable then vim.lsp.codelens.enable(true, { bufnr = event.buf }) end
end)

-- Neovim 0.11 asks for code lenses only when told to.
if not vim.lsp.codelens.enable then
  ---@diagnostic disable-next-line: deprecated
  on({ "DiagnosticChanged", "InsertLeave" }, function(event) vim.lsp.codelens.refresh({ bufnr = event.buf }) end)
end

-- Neovim's own completion ignores the part of an edit that lies past the cursor, here a closing quote.
on("CompleteDone", function()
  local item = vim.tbl_get(vim.v.completed_item, "user_data", "nvim", "lsp", "completion_item")
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local before_quote = vim.api.nvim_get_current_line():sub(column + 1, column + 1) == '"'
  if vim.v.event.reason == "accept" and item and item.insertTextFormat == 2 and before_quote then
    vim.api.nvim_buf_set_text(0, row - 1, column, row - 1, column + 1, {})
  end
end)

return M
