local config = require("agentstack.config")

local M = {}

function M.check()
  vim.health.start("AgentStack")
  for name in pairs(config.for_daemon()) do
    if not vim.list_contains(require("agentstack.generated").settings, name) then
      vim.health.warn(("There is no setting `%s`."):format(name), ":help agentstack-settings")
    end
  end
  if vim.lsp.log.get_level() < vim.log.levels.WARN then
    vim.health.warn("At this level Neovim's LSP log holds keys and documents.", "vim.lsp.log.set_level('warn')")
  end
  local program, problem = config.program()
  if not program then return vim.health.error(problem) end
  vim.health.ok(program)
  local done = false
  require("agentstack.daemon").request("agentstack/status", {}, function(err, status)
    local report = err and vim.health.error or status.state == "ready" and vim.health.ok or vim.health.warn
    done = true
    report(err and err.message or status.text)
  end)
  if not vim.wait(15000, function() return done end) then
    vim.health.error("The daemon did not answer.", "Its log: " .. vim.lsp.log.get_filename())
  end
end

return M
