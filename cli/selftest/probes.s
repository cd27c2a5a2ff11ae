// A kernel for each row of gcnkit/assumptions.hpp, under its name. Four lanes each leave a word that depends on the
// answer, and no answer leads to a fault. Dword n of `memory` holds 0x100 + n.

.macro probe name
.kernel \name
.args out: u32*, memory: u32*
.group 4
.lds words: u32[8]
.sgpr buffer[4]
.vgpr at, x, y
    v_lshlrev_b32 at, 2, local_id_x
.endm

.macro end_probe
    global_store_dword at, x, out
.end_kernel
.endm

.set one_u32, 0x24fac      // word 3 of a descriptor: the channels in order, and the format
.set one_f32, 0x27fac
.set no_format, 0xfac
.set add_tid, 1 << 23
.set swizzled, 1 << 31     // word 1

.macro describe_memory records, word3=one_u32, word1=0
    s_mov_b32 buffer[0], memory[0]
    s_and_b32 buffer[1], memory[1], 0xffff
    s_or_b32 buffer[1], buffer[1], \word1
    s_mov_b32 buffer[2], \records
    s_mov_b32 buffer[3], \word3
.endm

.set generation, .amdgcn.gfx_generation_number

// Lane 1 crosses the end.
probe straddling_dword
    describe_memory 6
    buffer_load_dword x, at, buffer, 0 offen
end_probe

// The low half has an soffset within the buffer, and the high half one beyond it.
probe soffset_in_range
    describe_memory 8
    buffer_load_dword x, at, buffer, 4 offen
    buffer_load_dword y, at, buffer, 16 offen
    v_lshlrev_b32 y, 16, y
    v_or_b32 x, x, y
end_probe

probe typed_unbound
    describe_memory 16, no_format
    tbuffer_load_format_x x, at, buffer, 0 format:[BUF_DATA_FORMAT_32, BUF_NUM_FORMAT_UINT] offen
end_probe

.if generation >= 9
// The lanes read neighbouring dwords if it is swizzled, and every fourth if not.
probe swizzle_without_tid
    describe_memory 256, one_u32, swizzled | 16 << 16
    buffer_load_dword x, local_id_x, buffer, 0 idxen
end_probe

probe tid_with_index
    describe_memory 16, no_format | add_tid, 4 << 16
    v_mov_b32 y, 0
    buffer_load_dword x, y, buffer, 0 idxen
end_probe
.endif

probe lds_load_offset
    describe_memory 256
    v_mov_b32 x, 0
    ds_write_b32 at, x
    s_waitcnt lgkmcnt(0)
    s_mov_b32 m0, 0
    buffer_load_dword at, buffer, 0 offen offset:4 lds
    s_waitcnt vmcnt(0)
    s_mov_b32 m0, -1
    ds_read_b32 x, at
end_probe

// Each counter starts as its own address.
probe append_address
    ds_write_b32 at, at
    s_mov_b32 m0, 8
    ds_append x offset:4
end_probe

.if generation >= 9
probe d16_with_ecc
    v_mov_b32 x, 0xaaaabbbb
    global_load_short_d16 x, at, memory
end_probe
.endif

.if generation >= 8
// The float lies just below the first half above 1.
probe d16_rounding
    describe_memory 16, one_f32
    v_mov_b32 x, 0x3f801fff
    buffer_store_dword x, at, buffer, 0 offen
    s_waitcnt vmcnt(0)
    buffer_wbinvl1
    v_mov_b32 x, 0
.scope
.translations off
    buffer_load_format_d16_x x, at, buffer, 0 offen
.end_scope
end_probe

probe row_bcast_source
    v_mov_b32 x, 1
    v_mov_b32 y, 2
    v_mov_b32_dpp x, y row_bcast:15 row_mask:0xf bank_mask:0xf
end_probe
.endif
