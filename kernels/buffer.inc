// Buffer descriptors, for the buffer_* instructions that every generation has.
.ifndef buffer_inc
.set buffer_inc, 1

// Word 3: the channels in order, as 32-bit floats. A descriptor with no format is unbound: it reads as empty.
.set raw_buffer_format, 0x27fac

// Makes `descriptor` (4 SGPRs) cover `bytes` bytes from `pointer` (2 SGPRs). Beyond them a load gives 0 and a store is
// dropped, which spares a kernel its own range checks.
.macro raw_buffer descriptor, pointer, bytes
    s_mov_b32 \descriptor[0], \pointer[0]
.ifdef kernarg_ptr
.scope
.keep scc
    s_and_b32 \descriptor[1], \pointer[1], 0xffff
.end_scope
.else
    // Only a short kernel can keep SCC, and every mask and shift changes it. A product drops the high half too.
    s_mul_i32 \descriptor[1], \pointer[1], 1 << 16
    s_brev_b32 \descriptor[1], \descriptor[1]
    s_mul_i32 \descriptor[1], \descriptor[1], 1 << 16
    s_brev_b32 \descriptor[1], \descriptor[1]
.endif
    s_mov_b32 \descriptor[2], \bytes
    s_mov_b32 \descriptor[3], raw_buffer_format
.endm

// The same for a variable of the code object, such as one that `.lcomm` makes. Only a short kernel can use it.
.macro variable_buffer descriptor, symbol, bytes
.scope
.keep scc
.sgpr variable_address[2]
    s_getpc_b64 variable_address
    s_add_u32 variable_address[0], variable_address[0], \symbol\()@rel32@lo + 4
    s_addc_u32 variable_address[1], variable_address[1], \symbol\()@rel32@hi + 12
    raw_buffer \descriptor, variable_address, \bytes
.end_scope
.endm

.endif
