-- Drives the server with Neovim's own client, and writes what it saw to seen.json.
local seen = {}
local function group_at(line, column) return vim.fn.synIDattr(vim.fn.synID(line, column, true), "name") end
local function ask(method, line, character)
  local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = line, character = character } }
  return select(2, next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 20000))).result
end

local ok, problem = pcall(function()
  seen.filetype = vim.bo.filetype
  seen.groups = { group_at(1, 1), group_at(2, 11), group_at(4, 5), group_at(4, 22), group_at(4, 26), group_at(4, 38) }

  local id = vim.lsp.start_client({ cmd = { "gcnkit", "lsp" } })
  vim.lsp.buf_attach_client(0, id)
  vim.wait(20000, function() return (vim.lsp.get_client_by_id(id) or {}).initialized end)
  seen.hover = ask("hover", 5, 6).contents.value
  seen.definition = ask("definition", 5, 14)[1].range.start

  vim.api.nvim_buf_set_text(0, 5, 4, 5, 13, { "v_add_f33" })
  vim.wait(20000, function() return #vim.diagnostic.get(0) > 0 end)
  seen.error = vim.diagnostic.get(0)[1]
  vim.api.nvim_buf_set_text(0, 5, 12, 5, 13, { "2" })
  seen.is_mended = vim.wait(20000, function() return #vim.diagnostic.get(0) == 0 end)
end)
seen.problem = not ok and problem or nil
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.cmd("quitall!")
