---@class agentstack.Settings The daemon's settings by their own names, and those of the plugin.
---@field program? string The daemon's absolute path.
---@field width? integer
---@field side? "left"|"right"
---@field icons? "nerd"|table<string, string> Glyphs by codicon id.
---@field [string] any

local M = {}

M.defaults = { program = "", width = 46, side = "left", icons = {} }

---@return agentstack.Settings
function M.get() return vim.tbl_extend("keep", vim.g.agentstack or {}, M.defaults) end

---Unknown names are passed on too, so that the daemon can notice a misspelt guard.
---@return table<string, any>
function M.for_daemon()
  local settings = vim.empty_dict()
  for name, value in pairs(M.get()) do
    if M.defaults[name] == nil and type(value) ~= "function" then settings[name] = value end
  end
  return settings
end

---Relative paths are never tried, since they would let the current folder choose the program.
---@return string? path
---@return string problem
function M.program()
  local chosen, is_windows = M.get().program or "", vim.fn.has("win32") == 1
  local name = is_windows and "/agentstack-sidecar.exe" or "/agentstack-sidecar"
  local top = vim.fn.fnamemodify(vim.fn.resolve(debug.getinfo(1, "S").source:sub(2)), ":p:h:h:h:h:h")
  local folders = { top .. "/bin", top, unpack(vim.split(vim.env.PATH or "", is_windows and ";" or ":")) }
  for _, folder in ipairs(folders) do
    local path = vim.fs.normalize(chosen ~= "" and chosen or folder .. name)
    local exists = vim.fn.isabsolutepath(path) == 1 and vim.uv.fs_stat(path)
    if exists and vim.fn.executable(path) == 1 then return path, "" end
  end
  if chosen ~= "" then return nil, "The setting `program` must be the absolute path of a program, not " .. chosen end
  return nil, "agentstack-sidecar was not found. Run `make build` in its repository, put it on PATH, or set `program`."
end

return M
