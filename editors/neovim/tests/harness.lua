-- Drives real editors as child processes, by typing at them, against the emulator on loopback.
local H = {}

H.plugin = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h")
H.program = vim.fs.normalize(H.plugin .. "/../../bin/agentstack-sidecar")
assert(vim.fn.executable(H.program) == 1, "Run `make build` first.")

local cleanups = {}

function H.clean_up()
  while #cleanups > 0 do
    table.remove(cleanups)()
  end
end

function H.equal(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(("expected %s, got %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

function H.await(what, condition)
  local deadline = vim.uv.hrtime() + 30e9
  repeat
    local value = condition()
    if value then return value end
    vim.wait(5)
  until vim.uv.hrtime() > deadline
  error("gave up waiting for " .. what, 2)
end

function H.has(text, part) return text:find(part, 1, true) ~= nil end

function H.folder()
  local path = vim.fn.tempname()
  vim.fn.mkdir(path, "p")
  return vim.uv.fs_realpath(path)
end

function H.is_running(pid)
  -- An orphan stays a zombie in a container whose first process reaps nothing.
  local state = vim.system({ "ps", "-o", "stat=", "-p", tostring(pid) }):wait().stdout
  return state:find("^%s*[^Z%s]") ~= nil
end

local Service = {}
Service.__index = Service

-- Its feed is silent by default, so that a colleague's change arrives only when a test asks for it.
function H.service(options, ...)
  local output = ""
  options = vim.tbl_extend("keep", options or {}, { SilentFeed = true })
  local command = { H.program, "emulator", "--json", "--options", vim.json.encode(options), ... }
  local process = vim.system(command, { stdout = function(_, chunk) output = output .. (chunk or "") end })
  table.insert(cleanups, function()
    process:kill("sigkill")
    process:wait()
  end)
  return setmetatable(vim.json.decode(H.await("the emulator", function() return output:match("^.*\n") end)), Service)
end

function Service:control(method, route, value)
  local body, reply, ended = value == nil and "" or vim.json.encode(value), "", false
  local channel = vim.fn.sockconnect("tcp", self.url:match("//([^/]+)"), {
    data_buffered = true,
    on_data = function(_, lines)
      reply, ended = table.concat(lines, "\n"), true
    end,
  })
  local request = "%s /_emulator/%s HTTP/1.0\r\nX-API-Key: %s\r\nContent-Length: %d\r\n\r\n%s"
  vim.fn.chansend(channel, request:format(method, route, self.key, #body, body))
  H.await("the emulator's answer", function() return ended end)
  return vim.json.decode((assert(reply:match("^HTTP/1.. 200.-\r\n\r\n(.*)"), reply)))
end

function Service:get(path) return self:control("GET", "data/4107?path=" .. path) end

function Service:set(path, value) self:control("PUT", "data/4107?path=" .. path, value) end

function Service:writes() return self:control("GET", "writes").total end

local Editor = {}
Editor.__index = Editor

-- Runs in the editor. The pickers answer later, as those of Telescope and snacks.nvim do.
local function record_messages_and_questions()
  _G.seen = { messages = {}, builtin_select = vim.ui.select }
  vim.notify = function(message) table.insert(_G.seen.messages, message) end
  vim.ui.select = function(items, options, on_choice)
    local labels = vim.tbl_map(options.format_item, items)
    _G.seen.question =
      { prompt = options.prompt, kind = options.kind, labels = labels, answer = function(n) on_choice(items[n], n) end }
  end
  vim.ui.input = function(options, on_confirm) _G.seen.question = { prompt = options.prompt, answer = on_confirm } end
  vim.ui.open = function(url)
    _G.seen.link = url
    return {}
  end
end

-- options: settings, home, plugin (a folder, or false for none), path.
function H.editor(service, options)
  options = options or {}
  local home = options.home or H.folder()
  local command = { vim.v.progpath, "--embed", "--headless", "-u", "NORC", "--cmd", "set columns=160 lines=60" }
  if options.plugin ~= false then vim.list_extend(command, { "--cmd", "set rtp^=" .. (options.plugin or H.plugin) }) end
  local env = { HOME = home, PATH = options.path or "/usr/bin:/bin", LANG = "C.UTF-8", VIMRUNTIME = vim.env.VIMRUNTIME }
  env.AGENTSTACK_SIDECAR_HOME, env.AGENTSTACK_BASE_URL, env.AGENTSTACK_SECRET_STORE =
    home .. "/sidecar", service.url, "file"
  local editor = setmetatable({ home = home }, Editor)
  local function on_exit(_, code) editor.exit_code = code end
  editor.channel = vim.fn.jobstart(command, { rpc = true, cwd = home, clear_env = true, env = env, on_exit = on_exit })
  table.insert(cleanups, function() vim.fn.jobstop(editor.channel) end)
  editor:call(record_messages_and_questions)
  editor:api("nvim_set_var", "agentstack", options.settings or { apiKey = service.key, projectId = 4107 })
  H.last_editor = editor
  return editor
end

function Editor:api(...) return vim.rpcrequest(self.channel, ...) end

function Editor:eval(expression) return self:api("nvim_eval", expression) end

-- The function runs in the editor, so it can use no local of the test but its arguments.
function Editor:call(fn, ...)
  local bytes = vim.base64.encode(string.dump(fn))
  local result =
    self:api("nvim_exec_lua", "return loadstring(vim.base64.decode((...)))(select(2, ...))", { bytes, ... })
  return result ~= vim.NIL and result or nil
end

function Editor:type(keys) self:api("nvim_input", keys) end

function Editor:run(command) self:type(":" .. command:gsub("<", "<lt>") .. "<CR>") end

function Editor:await(expression)
  H.await(expression, function() return self:eval(expression) ~= 0 end)
end

function Editor:text(buffer) return self:eval(("getbufline('%s', 1, '$')->join('\n')"):format(buffer or "%")) end

function Editor:await_text(part, buffer)
  H.await(part, function() return H.has(self:text(buffer), part) end)
end

function Editor:await_row(part) self:await_text(part, "agentstack://tree") end

-- Presses keys on the tree's first row that holds the text.
function Editor:on_row(part, keys)
  self:await_row(part)
  self:type(
    ([[<Cmd>call win_gotoid(bufwinid('agentstack://tree'))<CR>gg0<Cmd>call search('\V%s', 'c')<CR>%s]]):format(
      part,
      keys
    )
  )
end

function Editor:take_message(part)
  return H.await("the message " .. part, function()
    return self:call(function(wanted)
      for i, message in ipairs(_G.seen.messages) do
        if message:find(wanted, 1, true) then return table.remove(_G.seen.messages, i) end
      end
    end, part)
  end)
end

-- Chooses the item that starts with the text, or types it. Nil backs out. Returns the question.
function Editor:answer(text)
  return H.await("a question", function()
    return self:call(function(wanted)
      local question = _G.seen.question
      if not question then return end
      _G.seen.question = nil
      if wanted and question.labels then
        local found = vim
          .iter(ipairs(question.labels))
          :find(function(_, label) return vim.startswith(label, wanted) end)
        wanted = assert(found, vim.inspect(question))
      end
      vim.schedule(function() question.answer(wanted or nil) end)
      return question.prompt
    end, text or false)
  end)
end

-- Waits until every request has its reply, as after a question that ends a save.
function Editor:await_replies() self:await("empty(luaeval('vim.tbl_keys(vim.lsp.get_clients()[1].requests)'))") end

function Editor:open(document, part)
  self:run("edit agentstack:/project/4107/" .. document)
  self:await_text(part)
  self:await("&filetype == 'json'")
end

function Editor:daemon()
  return H.await("a daemon", function()
    return self:call(function()
      local is_up = #vim.lsp.get_clients({ name = "agentstack" }) > 0
      return is_up and vim.api.nvim_get_proc_children(vim.fn.getpid())[1] or nil
    end)
  end)
end

function Editor:await_exit()
  H.equal(H.await("the editor to quit", function() return self.exit_code end), 0)
end

-- What a failed test prints.
function Editor:describe()
  if self:api("nvim_get_mode").blocking then self:type("<Esc>") end
  return self:text():sub(1, 2000)
    .. self:eval("execute('messages')")
    .. self:call(function() return "\n" .. vim.inspect({ _G.seen.messages, _G.seen.question }) end)
end

return H
