" Other assemblers use the same extensions, so the text decides.
autocmd BufRead,BufWritePost *.s,*.S,*.inc
  \ if match(getline(1, 500), '\c^\s*\%(\.kernel\>\|\.amdgcn_target\>\|[sv]_\w\+_[bfiu]\%(16\|32\|64\)\)') >= 0 |
  \   setlocal filetype=gcn |
  \ endif
