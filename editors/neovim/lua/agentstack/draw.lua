---Turns nodes into the lines of the tree's buffer.
local config = require("agentstack.config")

---@class agentstack.Node
---@field id string
---@field kind string
---@field label string
---@field icon string
---@field state "leaf"|"collapsed"|"expanded"
---@field description? string
---@field tooltip? string
---@field open? lsp.Command
---@field actions? lsp.Command[]

---@alias agentstack.Row { node: agentstack.Node, depth: integer, expanded: boolean, parent?: integer }

local M = {}

local namespace = vim.api.nvim_create_namespace("agentstack")
local links = {
  Title = "Title",
  Branch = "Directory",
  Description = "Comment",
  Icon = "Special",
  Link = "Function",
  Error = "DiagnosticError",
}
for name, link in pairs(links) do
  vim.api.nvim_set_hl(0, "AgentStack" .. name, { link = link, default = true })
end
local by_kind = { selectedProject = "Title", error = "Error", empty = "Description", more = "Link", command = "Link" }

local plain_marks = { error = "!", check = "✓" }
local codicons =
  [[account=eb99 add=ea60 arrow-swap=ebcb beaker=ea79 book=eaa4 calendar=eab0 check=eab2 circle-slash=eabd
  credit-card=eac9 database=eace ellipsis=ea7c error=ea87 folder=ea83 graph=eb03 info=ea74 key=eb11 law=eb12 zap=ea86
  link-external=eb14 organization=ea7e package=eb29 person=ea67 project=eb30 settings-gear=eb51 sign-in=ea6f watch=eb7c
  symbol-array=ea8a symbol-field=eb5f symbol-method=ea8c symbol-object=ea8b history=ea82 git-commit=eafc]]
local nerd_font = {}
for id, code in codicons:gmatch("(%S+)=(%x+)") do
  nerd_font[id] = vim.fn.nr2char(tonumber(code, 16))
end

---@param buf integer
---@param rows agentstack.Row[]
---@param width integer A description is cut to it. A label wraps, since it may be an error's message.
function M.rows(buf, rows, width)
  local icons, lines, spans = config.get().icons, {}, {}
  icons = icons == "nerd" and nerd_font or type(icons) == "table" and icons or {}
  for line, row in ipairs(rows) do
    local node, icon = row.node, icons[row.node.icon]
    local mark = node.state ~= "leaf" and (row.expanded and "▾" or "▸")
      or not icon and plain_marks[node.icon]
      or " "
    local lead = ("  "):rep(row.depth) .. mark .. " " .. (icon and icon .. " " or "")
    local head, description = lead .. node.label, node.description and "  " .. node.description or ""
    local room = width - vim.api.nvim_strwidth(head) - 1
    if vim.api.nvim_strwidth(description) > room then
      description = room > 4 and vim.fn.matchstr(description, ("^.*\\%%<%dv"):format(room + 1)) .. "…" or ""
    end
    local style = by_kind[node.kind]
      or (node.icon == "circle-slash" and "Description")
      or (node.state ~= "leaf" and "Branch")
    lines[line] = head .. description
    table.insert(spans, { line, 0, #lead, style == "Error" and style or "Icon" })
    table.insert(spans, { line, #head, #lines[line], "Description" })
    spans[#spans + 1] = style and { line, #lead, #head, style } or nil
  end
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].modifiable = false
  for _, span in ipairs(spans) do
    local mark = { end_col = span[3], hl_group = "AgentStack" .. span[4] }
    vim.api.nvim_buf_set_extmark(buf, namespace, span[1] - 1, span[2], mark)
  end
end

return M
