" GCN assembly, as gcnkit reads it. Later patterns win over earlier ones.
if exists('b:current_syntax')
  finish
endif

syntax case ignore
syntax iskeyword @,48-57,_,.,$

syntax match gcnNumber /\<\%(0x\x\+\|0b[01]\+\|\d\+\%(\.\d*\)\=\%(e[-+]\=\d\+\)\=\)\>/
syntax match gcnDirective /\%(^\s*\%(\k\+:\s*\)*\)\@<=\.\h\k*/
syntax match gcnInstruction /\%(^\s*\%(\k\+:\s*\)*\)\@<=\%(\%(s\|v\|ds\|gs\|t\=buffer\|flat\|global\|scratch\|image\)_\w\+\|\%(call\|ret\)\>\)/
syntax match gcnRegister /\<\%(\%(v\|s\|a\|acc\|ttmp\)\%(\d\+\>\|\ze\[\)\|\%(vcc\|exec\|flat_scratch\|xnack_mask\)\%(_lo\|_hi\)\=\>\)/
syntax match gcnModifier /\<\h\w*:\ze\S/
syntax match gcnBuiltin /\<\%(\%(local_id\|group_id\|group_size\|group_count\|grid_size\)_[xyz]\|\.gcnkit\.\w\+\)\>/
syntax match gcnType /\<\%([iu]\%(8\|16\|32\|64\)\|f\%(16\|32\|64\)\)\>/
syntax match gcnLabel /^\s*\zs\k\+:/
syntax match gcnParameter /\\\%(\w\+\|[@+]\|()\)/
syntax keyword gcnRegister m0 scc vccz execz
syntax keyword gcnBuiltin group_size kernarg_ptr dispatch_ptr
syntax keyword gcnModifier off offen idxen addr64 glc slc sc0 sc1 nt lds gds tfe clamp row_mirror row_half_mirror
syntax keyword gcnModifier vmcnt lgkmcnt expcnt hwreg sendmsg swizzle
syntax region gcnString start=/"/ skip=/\\./ end=/"/ oneline
syntax match gcnComment "\%(//\|;\|^\s*#\).*" contains=@Spell
syntax region gcnComment start="/\*" end="\*/" contains=@Spell

highlight default link gcnBuiltin Constant
highlight default link gcnComment Comment
highlight default link gcnDirective PreProc
highlight default link gcnInstruction Statement
highlight default link gcnLabel Function
highlight default link gcnModifier Special
highlight default link gcnNumber Number
highlight default link gcnParameter Special
highlight default link gcnRegister Identifier
highlight default link gcnString String
highlight default link gcnType Type

let b:current_syntax = 'gcn'
