---The side window.
local daemon = require("agentstack.daemon")
local private = require("agentstack.private")
local ui = require("agentstack.ui")

local M = {}

local buf = -1
local rows = {} ---@type agentstack.Row[] One for each line.
local children = {} ---@type table<string, agentstack.Node[]> By parent; "" is the root.
local asked = {} ---@type table<string, table> The latest request, for each parent that has not changed since.
local toggled = {} ---@type table<string, boolean>
local wanted ---@type string? The node that the cursor goes to once it is drawn.

---@return agentstack.Node[]
local function placeholder(parent, kind, label)
  return { { id = parent .. "/~" .. kind, kind = kind, icon = kind, label = label, state = "leaf" } }
end

local is_due, draw = false, function() end
local function redraw()
  if not is_due then vim.schedule(draw) end
  is_due = true
end

---Adds the rows below a parent. Those that have changed stay until the new ones arrive.
---@param id string
---@param depth integer
---@param parent? integer
local function collect(id, depth, parent)
  if not asked[id] then
    local request = {}
    asked[id] = request
    daemon.request("agentstack/tree/children", { id = id }, function(err, result)
      if asked[id] == request or not asked[id] then
        children[id] = result and result.nodes or placeholder(id, "error", err and err.message or "Cancelled")
        redraw()
      end
    end)
  end
  for _, node in ipairs(children[id] or placeholder(id, "empty", "Loading…")) do
    local expanded = node.state ~= "leaf" and vim.F.if_nil(toggled[node.id], node.state == "expanded")
    table.insert(rows, { node = node, depth = depth, expanded = expanded, parent = parent })
    if expanded then collect(node.id, depth + 1, #rows) end
  end
end

function draw()
  is_due = false
  local win = vim.fn.win_findbuf(buf)[1]
  if not win then return end
  vim.api.nvim_win_call(win, function()
    local view = vim.fn.winsaveview()
    local under_cursor = rows[view.lnum] ---@type agentstack.Row?
    rows = {}
    collect("", 0)
    require("agentstack.draw").rows(buf, rows, vim.api.nvim_win_get_width(0))
    for line, row in ipairs(rows) do
      if row.node.id == wanted then
        view.topline, view.lnum, wanted, under_cursor = math.max(1, line - vim.wo.scroll), line, nil, nil
      end
      -- The cursor follows its node, but is left on the first of the rows that "more" has loaded.
      if under_cursor and row.node.id == under_cursor.node.id and row.node.kind ~= "more" then
        view.topline, view.lnum = math.max(1, view.topline == 1 and 1 or view.topline + line - view.lnum), line
      end
    end
    vim.fn.winrestview(view)
  end)
end

---@param ids? string[] The parents whose children have changed. The default is all.
function M.changed(ids)
  for _, id in ipairs(ids or vim.tbl_keys(asked)) do
    asked[id] = nil
  end
  redraw()
end

---@param row agentstack.Row
local function toggle(row)
  -- Asking again lets the daemon check that what it has is fresh.
  toggled[row.node.id], asked[row.node.id], wanted = not row.expanded, nil, nil
  draw()
end

local function close_float() return (pcall(vim.api.nvim_win_close, vim.b.lsp_floating_preview, true)) end

---@param lines string[]
local function float(lines)
  local line = vim.fn.line(".")
  private.protect(vim.lsp.util.open_floating_preview(lines, "", { border = "rounded", close_events = {} }), "nofile")
  -- A redraw also counts as a move, and must not take away what the user is reading.
  local function on_move() return vim.fn.line(".") ~= line and (close_float() or true) end -- true ends the autocommand
  vim.api.nvim_create_autocmd("CursorMoved", { buffer = buf, callback = on_move })
end

local act = {} ---@type table<string, fun(row: agentstack.Row): any>

function act.open(row) daemon.execute(row.node.open) end

function act.enter(row) (row.node.state == "leaf" and act.open or toggle)(row) end

function act.expand(row) return row.expanded or toggle(row) end

function act.collapse(row)
  local line = row.expanded and vim.fn.line(".") or row.parent
  if not line then return end
  vim.fn.cursor(line, 1)
  toggle(rows[line])
end

function act.menu(row)
  local items = vim.list_extend({ row.node.open }, row.node.actions or {})
  if #items == 0 then return ui.notify("This row has no actions.") end
  ui.select(row.node.label, items, daemon.execute, "action")
end

function act.details(row) float(vim.split(row.node.tooltip or row.node.description or row.node.label, "\n")) end

function act.refresh()
  vim.cmd.AgentStack("refreshEcosystem")
  M.changed()
end

---@type [string, string, any][]
local keys = {
  { "<CR>", "Expand, collapse or open", act.enter },
  { "<2-LeftMouse>", "The same", act.enter },
  { "o", "Open, even a branch", act.open },
  { "l", "Expand", act.expand },
  { "h", "Collapse", act.collapse },
  { "a", "Actions of this row", act.menu },
  { "K", "Details of this row", act.details },
  { "R", "Refresh", act.refresh },
  { "p", "Switch project", "<Plug>(agentstack-project)" },
  { "c", "All commands", "<Plug>(agentstack-commands)" },
  { "<C-c>", "Cancel a sign-in or search", daemon.cancel },
  { "q", "Close this help, or the tree", function() return close_float() or M.toggle() end },
}

local function help()
  float(vim.tbl_map(function(key) return (" %-14s %s "):format(key[1], key[2]) end, keys))
end
table.insert(keys, { "?", "Help", help })

---Makes a buffer the tree's, for `:AgentStack`, `:edit` and a restored session alike.
---@param event vim.api.keyset.create_autocmd.callback_args
function M.attach(event)
  buf, asked = event.buf, {}
  private.protect(buf, "nofile")
  vim.bo[buf].buflisted, vim.bo[buf].bufhidden, vim.bo[buf].undolevels = false, "hide", -1
  for _, key in ipairs(keys) do
    local function on_row() return rows[vim.fn.line(".")] and key[3](rows[vim.fn.line(".")]) end
    local options = { buffer = buf, desc = key[2], nowait = true }
    vim.keymap.set("n", key[1], type(key[3]) == "string" and key[3] or on_row, options)
  end
  vim.cmd("setlocal nonumber norelativenumber nolist nospell nofoldenable signcolumn=no foldcolumn=0 statuscolumn=")
  vim.cmd("setlocal colorcolumn= cursorline wrap linebreak breakindent breakindentopt=shift:2")
  vim.opt_local.fillchars:append({ eob = " " })
  vim.wo[0][0].winbar = " %{%v:lua.require'agentstack'.statusline()%}%<%=%#AgentStackDescription# ? help "
  vim.bo[buf].filetype = "agentstack"
  redraw()
end

function M.open()
  if vim.fn.win_gotoid(vim.fn.bufwinid(buf)) == 1 then return end
  local settings = require("agentstack.config").get()
  local side = settings.side == "right" and "botright" or "topleft"
  vim.cmd(("silent %s %dvsplit agentstack://tree"):format(side, settings.width))
  vim.w.agentstack_tree, vim.wo.winfixwidth, asked = true, true, {}
  draw()
end

---@param id string
---@param focus boolean
function M.reveal(id, focus)
  for slash in (id .. "/"):gmatch("()/") do
    toggled[id:sub(1, slash - 1)] = true
  end
  local win = vim.api.nvim_get_current_win()
  wanted = id
  M.open()
  draw()
  if not focus then vim.api.nvim_set_current_win(win) end
end

function M.toggle()
  local win = vim.fn.bufwinid(buf)
  if win == -1 then return M.open() end
  if vim.fn.winlayout()[1] == "leaf" then vim.cmd("vnew") end -- the last window cannot be closed
  vim.api.nvim_win_close(win, false)
end

local group = vim.api.nvim_create_augroup("agentstack.tree", {})
vim.api.nvim_create_autocmd("WinResized", { group = group, callback = redraw })
vim.api.nvim_create_autocmd("BufWinEnter", {
  group = group,
  desc = "Move a buffer that was opened over the tree to a window for editing",
  callback = vim.schedule_wrap(function()
    local other = vim.api.nvim_get_current_buf()
    if not vim.w.agentstack_tree or other == buf then return end
    if vim.api.nvim_buf_is_loaded(buf) then
      vim.cmd("hide buffer " .. buf)
      return ui.show(other)
    end
    vim.w.agentstack_tree, vim.wo.winfixwidth = nil, false
  end),
})

return M
