-- Attaches the server to the open file, prints its findings, applies the first quick fix, and saves once they are gone.
local function wait_for(what, condition)
  if not vim.wait(60000, condition, 20) then error('timed out waiting for ' .. what) end
end

local function main()
  local start = vim.lsp.start or vim.lsp.start_client
  local id = start({ name = 'podmit', cmd = { vim.env.NODE, vim.env.PODMIT, 'lsp', '--stdio' }, root_dir = vim.fn.getcwd(),
    init_options = { images = { verify = 'manual' } } })
  vim.lsp.buf_attach_client(0, id)
  wait_for('findings', function() return #vim.diagnostic.get(0) > 0 end)
  local findings = vim.diagnostic.get(0)
  for _, finding in ipairs(findings) do
    io.stdout:write(('%d %s\n'):format(finding.lnum + 1, finding.code or finding.user_data.lsp.code))
  end

  vim.ui.select = function(actions, _, choose) choose(actions[1]) end
  vim.api.nvim_win_set_cursor(0, { findings[1].lnum + 1, 0 })
  vim.lsp.buf.code_action()
  wait_for('the fix', function() return #vim.diagnostic.get(0) == 0 end)
  vim.cmd('write')
end

local ok, problem = pcall(main)
if not ok then io.stderr:write(problem .. '\n') end
vim.cmd(ok and 'qall!' or 'cquit 1')
