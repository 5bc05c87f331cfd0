-- nvim --clean -l editors/neovim/tests/bench.lua
-- Prints the median and range of three runs, each in a new editor, timed inside the editor.
package.path = vim.fs.dirname(vim.fs.abspath(arg[0])) .. "/?.lua;" .. package.path
local H = require("harness")

local runs, names, times = 3, {}, {}

-- Times from a command to the moment at which an expression holds.
local function time(editor, name, command, expression)
  local script = [[
    local command, expression = ...
    local start = vim.uv.hrtime()
    vim.cmd(command)
    assert(vim.wait(30000, function() return vim.fn.eval(expression) ~= 0 end, 1), expression)
    vim.cmd.redraw()
    return (vim.uv.hrtime() - start) / 1e6
  ]]
  local milliseconds = editor:api("nvim_exec_lua", script, { command, expression })
  if not times[name] then
    names[#names + 1], times[name] = name, {}
  end
  table.insert(times[name], milliseconds)
end

local function measure(options, work)
  for _ = 1, runs do
    local service = H.service(options)
    service:control("POST", "latency", { requestMs = 80, stepMs = 5 })
    local editor = H.editor(service)
    work(editor)
    vim.fn.jobstop(editor.channel)
    vim.fn.jobwait({ editor.channel })
    H.clean_up()
  end
end

measure(nil, function(editor) time(editor, "Root and sections", "AgentStack", "search('Scheduler', 'n')") end)
measure(nil, function(editor) time(editor, "First paint", "AgentStack", "search('250 users', 'n')") end)

local function expand(editor, name, row, child)
  time(editor, name, ("call search('%s') | normal l"):format(row), ("search('%s', 'n')"):format(child))
end

local function save(editor, name, paths)
  editor:api("nvim_command", "1")
  editor:api("nvim_command", ([[for i in range(%d) | /"berth": /substitute/: /: 1/ | endfor]]):format(paths))
  time(editor, name, "write", "!&modified")
end

local function said(text) return ("stridx(luaeval('table.concat(seen.messages)'), '%s') >= 0"):format(text) end

local function write_json(editor, name, value)
  local path = editor.home .. "/" .. name
  vim.fn.writefile({ vim.json.encode(value) }, path)
end

local function measure_lists(editor, size)
  editor:run("AgentStack")
  editor:await_row("354.97")
  expand(editor, ("Expand %d projects"):format(size.projects), "Projects", "Lantern")
  expand(editor, ("Expand %d users"):format(size.users), "Users", "player")
  expand(editor, ("One user of %d"):format(size.users), "player9013", "731 GLD\\|Wallets  *1")
  local list = "wincmd p | edit agentstack:/project/4107/users.json"
  time(editor, ("Open %d users"):format(size.users), list, "line('$') > " .. size.users)
  local find = ("AgentStack find section=users query=player%d@"):format(9011 + size.users)
  time(editor, ("Find the last of %d users"):format(size.users), find, "line('$') < 20 && search('email', 'n')")
  local export = "AgentStack exportList section=users file=users.csv"
  time(editor, ("Export %d users"):format(size.users), export, "getline(1) =~ 'user_id,'")
end

local function measure_runs(editor, steps, rows)
  write_json(editor, "steps.agentstack.json", { steps = vim.fn["repeat"]({ { action = "assets.list" } }, steps) })
  editor:api("nvim_command", "edit steps.agentstack.json")
  time(editor, ("Run %d steps"):format(steps), "AgentStack runRunbook", "search('success', 'n')")

  local gift = { entity_kind = "user", entity_id = { from = "row.user_id" }, name = "Gift", duration_days = 7 }
  gift.effects = { gems = 5 }
  write_json(editor, "gift.agentstack.json", { steps = { { action = "buffs.apply_temporary_effect", params = gift } } })
  local emails = vim.tbl_map(function(i) return ("player%d@example.com"):format(9012 + i) end, vim.fn.range(1, rows))
  vim.fn.writefile(vim.list_extend({ "email" }, emails), editor.home .. "/gift.csv")
  editor:api("nvim_command", "edit gift.agentstack.json")
  time(editor, ("Run %d rows"):format(rows), "AgentStack runRunbook rows=gift.csv confirm=true", said(rows .. " done"))
end

local function measure_history(editor, entries)
  editor:open("settings.json", "dark")
  for i = 1, entries do
    editor:api("nvim_command", ([[%%substitute/"max_players": \zs\d\+/%d/]]):format(1000 + i))
    editor:run("write")
    editor:take_message("Saved")
  end
  editor:run("AgentStack")
  editor:await_row("354.97")
  expand(editor, ("Expand History of %d entries"):format(entries), "History", "Save Settings")
end

local function measure_files(editor, records)
  editor:run("AgentStack pullProject folder=first")
  editor:take_message("files added")
  for i = 1, records do
    write_json(editor, ("first/assets/%d.json"):format(i), { name = "Record " .. i, type = "item", price_usdt = "1" })
  end
  local plan, apply = "AgentStack planProject folder=first", "AgentStack applyProject folder=first confirm=true"
  time(editor, ("Plan %d new records"):format(records), plan, "search('Record 1', 'n')")
  time(editor, ("Apply %d new records"):format(records), apply, said(records .. " added"))
  time(editor, ("Pull %d records"):format(records), "AgentStack pullProject folder=second", said("files added"))
end

for _, scale in ipairs({ 1, 10 }) do
  local size = { projects = 70 * scale, users = 4000 * scale }
  measure(size, function(editor) measure_lists(editor, size) end)
  measure({ users = 401 }, function(editor)
    measure_runs(editor, 5 * scale, 40 * scale)
    measure_files(editor, 40 * scale)
  end)
  measure(nil, function(editor) measure_history(editor, 5 * scale) end)
  measure({ dataMB = scale }, function(editor)
    time(editor, ("Open %d MB of data"):format(scale), "edit agentstack:/project/4107/data.json", "line('$') > 1")
    save(editor, ("Save one value of %d MB"):format(scale), 1)
  end)
  measure({ dataMB = 1 }, function(editor)
    editor:open("data.json", "berth")
    save(editor, ("Save %d paths of 1 MB"):format(30 * scale), 30 * scale)
    time(editor, ("Undo %d paths of 1 MB"):format(30 * scale), "AgentStack undoSave", said("Undid"))
  end)
end

io.write(("Neovim %s, 80 ms a request and 5 ms a step, load average %.1f\n"):format(vim.version(), vim.uv.loadavg()))
for _, name in ipairs(names) do
  table.sort(times[name])
  local fastest, median, slowest = unpack(times[name])
  io.write(("%-32s %6.0f ms  (%.0f to %.0f)\n"):format(name, median, fastest, slowest))
end
